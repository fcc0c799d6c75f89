import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.*;
import org.infinispan.commons.marshall.JavaSerializationMarshaller;
import org.infinispan.protostream.GeneratedSchema;
import org.infinispan.protostream.annotations.*;

/** Keys and values as an application has them, written as TYPE:TEXT. */
public class Samples {
  @Proto public enum State { OPEN }
  @Proto public record Line(String sku, int count) {}
  @Proto public record Order(long id, float weight, double price, State state, String note, String missing,
      List<Line> lines, Map<String, Long> stock, long[] serials) {}
  @Proto public record Shelf(Map<Integer, String> names, Map<String, Line> lines, String after) {}
  @Proto public record Secret(String name) {}

  static Object parse(String word) throws Exception {
    String text = word.substring(word.indexOf(':') + 1);
    return switch (word.substring(0, word.indexOf(':'))) {
      case "string" -> text;
      case "int" -> Integer.valueOf(text);
      case "long" -> Long.valueOf(text);
      case "bytes" -> text.getBytes(StandardCharsets.UTF_8);
      case "serialized" -> new JavaSerializationMarshaller().objectToByteBuffer(parse(text));
      case "counts" -> Map.of("a", 1);
      case "instant" -> Instant.EPOCH;
      case "filler" -> "x".repeat(Integer.parseInt(text));
      case "line" -> new Line(text, 1);
      case "secret" -> new Secret(text);
      case "map" -> new TreeMap<>(Map.of("exact", 9007199254740993L, "array", new int[] {1, 2},
          "list", new ArrayList<>(List.of(10000000000L)), "nested", new HashMap<>(Map.of("a", 1))));
      case "shelf" -> new Shelf(new TreeMap<>(Map.of(1, "a", 2, "b")),
          new TreeMap<>(Map.of("x", new Line("a", 2), "y", new Line("b", 3))), "end");
      case "order" -> new Order(9007199254740993L, 0.1f, 2.0, State.OPEN, "é\n\"語\"", null,
          List.of(new Line("a", 2), new Line("b", 3)), new TreeMap<>(Map.of("b", Long.MIN_VALUE, "c", 10000000000L)),
          new long[] {Long.MAX_VALUE});
      default -> throw new IllegalArgumentException(word);
    };
  }
}

@ProtoSchema(schemaPackageName = "shop", syntax = ProtoSyntax.PROTO3,
    includeClasses = {Samples.State.class, Samples.Line.class, Samples.Order.class, Samples.Shelf.class})
interface KnownSchema extends GeneratedSchema {}

/** A schema that the application never registered with the server. */
@ProtoSchema(schemaPackageName = "hidden", includeClasses = Samples.Secret.class)
interface PrivateSchema extends GeneratedSchema {}
