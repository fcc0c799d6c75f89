import com.hazelcast.core.HazelcastJsonValue;
import java.io.Serializable;
import java.math.*;
import java.nio.charset.StandardCharsets;
import java.time.*;
import java.util.*;

/** Keys and values as an application has them, written as TYPE:TEXT. */
public class Samples {
  public enum State { OPEN }
  public record Line(String sku, int count) {}
  public record Order(long id, byte rank, float weight, double price, BigDecimal total, LocalDate day, State state,
      String note, Integer missing, List<Line> lines, Map<String, Long> stock, Map<Integer, Line> slots,
      long[] serials) {}
  public record Legacy(String name) implements Serializable {}
  public static class External implements java.io.Externalizable {
    public void writeExternal(java.io.ObjectOutput out) {}
    public void readExternal(java.io.ObjectInput in) {}
  }

  static Object parse(String word) {
    String text = word.substring(word.indexOf(':') + 1);
    return switch (word.substring(0, word.indexOf(':'))) {
      case "string" -> text;
      case "int" -> Integer.valueOf(text);
      case "long" -> Long.valueOf(text);
      case "bytes" -> text.getBytes(StandardCharsets.UTF_8);
      case "json" -> new HazelcastJsonValue(text);
      case "filler" -> "x".repeat(Integer.parseInt(text));
      case "line" -> new Line(text, 1);
      case "legacy" -> new Legacy(text);
      case "serializables" -> new ArrayList<>(List.of(new Legacy("a"), State.OPEN, List.of(1), "after"));
      case "external" -> new External();
      case "order" -> order();
      case "map" -> map();
      case "holding" -> new HashMap<>(Map.of("inner", parse(text)));
      case "twins" -> new HashMap<>(Map.of(1, "a", "1", "b"));
      default -> throw new IllegalArgumentException(word);
    };
  }

  static Order order() {
    return new Order(9007199254740993L, (byte) -3, 0.1f, 2.0, new BigDecimal("12345678901234567890.10"),
        LocalDate.of(2024, 2, 29), State.OPEN, "é\n\"語\"", null, List.of(new Line("a", 2)),
        Map.of("b", Long.MIN_VALUE), Map.of(7, new Line("c", 3)), new long[] {Long.MAX_VALUE});
  }

  static Map<Object, Object> map() {
    Map<Object, Object> map = new HashMap<>();
    map.put("long", 10000000000L);
    map.put("exact", 9007199254740993L);
    map.put("huge", new BigInteger("-123456789012345678901234567890"));
    map.put("array", new int[] {1, 2});
    map.put("list", new ArrayList<>(Arrays.asList("a", null, true, 'c', (byte) -1, 0.1f, Double.NaN)));
    map.put("set", new TreeSet<>(Set.of(2, 1)));
    map.put("nested", new TreeMap<>(Map.of(1, new Line("a", 2))));
    map.put("json", new HazelcastJsonValue("{\"n\":9007199254740995}"));
    map.put("bytes", new byte[] {1, 2});
    map.put("date", new Date(0));
    map.put("time", OffsetDateTime.parse("2024-02-29T10:15:30+01:00"));
    map.put("uuid", new UUID(1, 2));
    map.put("__proto__", Optional.of("text"));
    return map;
  }
}
