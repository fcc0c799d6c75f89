package shop;

import java.io.*;
import java.math.*;
import java.time.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;

/** What an application might cache. */
public class Model {
  public enum State { OPEN, PAID { @Override public String toString() { return "settled"; } } }
  public record Line(String sku, int count) implements Serializable {}
  public static class Entity implements Serializable { public Long id = 9007199254740993L; }

  public static class Invoice extends Entity {
    public BigDecimal total = new BigDecimal("12.50");
    public State state = State.PAID;
    public List<Line> lines = new ArrayList<>(List.of(new Line("é😀\0", 2)));
    public Map<String, Object> notes = new TreeMap<>(Map.of("at", new Date(1500), "big", 7L, "state", State.OPEN));
    public String[] pair = {"java.util.ArrayList", "x"};
    public int[] sizes = {1, 2};
    public double weight = 2;
  }

  public static class Parent implements Serializable {
    public String name = "p";
    public List<Child> children = new ArrayList<>(List.of(new Child(this)));
  }
  public static class Child implements Serializable {
    public int age = 1;
    public Parent parent;
    Child(Parent parent) { this.parent = parent; }
  }

  public static class OwnForm implements Serializable {
    private void writeObject(ObjectOutputStream out) throws IOException { out.defaultWriteObject(); out.writeInt(1); }
  }
  public static class External implements Externalizable {
    public void writeExternal(ObjectOutput out) throws IOException { out.writeObject("x"); }
    public void readExternal(ObjectInput in) {}
  }

  static Map<String, Object> of(Object... flat) {
    Map<String, Object> map = new LinkedHashMap<>();
    for (int at = 0; at < flat.length; at += 2) map.put((String) flat[at], flat[at + 1]);
    return map;
  }

  /** Each holds just the text "a". */
  static List<Object> lists() {
    List<String> a = List.of("a");
    Set<String> keys = ConcurrentHashMap.newKeySet(), fromMap = Collections.newSetFromMap(new TreeMap<>());
    Stack<String> stack = new Stack<>();
    TreeSet<String> sorted = new TreeSet<>(Comparator.reverseOrder());
    for (Collection<String> each : List.of(keys, fromMap, stack, sorted)) each.add("a");
    return new ArrayList<>(List.of(a, Set.of("a"), a.stream().toList(), Arrays.asList("a"), new String[] {"a"},
        new ArrayList<>(a), new LinkedList<>(a), new Vector<>(a), stack, new HashSet<>(a), new LinkedHashSet<>(a), sorted,
        new ArrayDeque<>(a), new PriorityQueue<>(a), new CopyOnWriteArrayList<>(a), new CopyOnWriteArraySet<>(a),
        new ConcurrentLinkedQueue<>(a), new ConcurrentLinkedDeque<>(a), new LinkedBlockingQueue<>(a),
        new LinkedBlockingDeque<>(a), new ConcurrentSkipListSet<>(a), new PriorityBlockingQueue<>(a),
        new ArrayBlockingQueue<>(3, false, a), Collections.nCopies(1, "a"), keys, fromMap, Collections.singleton("a"),
        Collections.singletonList("a"), Collections.unmodifiableList(new ArrayList<>(a)),
        Collections.unmodifiableSortedSet(sorted), Collections.synchronizedList(new LinkedList<>(a)),
        Collections.checkedSet(new HashSet<>(a), String.class)));
  }

  /** Each maps "a" to 1. */
  static List<Object> maps() {
    Map<String, Integer> a = Map.of("a", 1);
    Properties properties = new Properties();
    properties.putAll(a);
    return new ArrayList<>(List.of(a, new HashMap<>(a), new LinkedHashMap<>(a), new TreeMap<>(a), new Hashtable<>(a),
        properties, new IdentityHashMap<>(a), new ConcurrentHashMap<>(a), new ConcurrentSkipListMap<>(a),
        Collections.singletonMap("a", 1), Collections.unmodifiableMap(new HashMap<>(a)),
        Collections.unmodifiableSortedMap(new TreeMap<>(a)), Collections.synchronizedMap(new HashMap<>(a))));
  }

  static Map<String, Object> times() {
    return of("instant", Instant.parse("1969-12-31T23:59:58.000000007Z"), "date", LocalDate.of(2024, 2, 29),
        "local", LocalDateTime.parse("2024-02-29T10:00"), "time", LocalTime.parse("10:15:30.250"),
        "offset", OffsetDateTime.parse("2024-02-29T10:15-03:30"),
        "zoned", ZonedDateTime.parse("2024-07-01T10:15:30+02:00[Europe/Oslo]"), "duration", Duration.ofMillis(90_500),
        "old", new Date(1500));
  }

  static Map<String, Object> scalars() throws IOException {
    Line shared = new Line("s", 1);
    Calendar calendar = new GregorianCalendar();
    calendar.setTimeInMillis(0);
    return of("long", Long.MIN_VALUE, "huge", new BigInteger("-123456789012345678901234567890"),
        "decimals", List.of(new BigDecimal("-0.050"), new BigDecimal("1E+3"), BigDecimal.ZERO), "float", 0.1f,
        "short", (short) -2, "byte", (byte) -1, "char", 'é', "bytes", new byte[] {1, 2}, "chars", new char[] {'h', 'i'},
        "uuid", UUID.fromString("f23e4567-e89b-12d3-a456-426614174000"), "shared", List.of(shared, shared),
        "enums", EnumSet.of(State.PAID), "byEnum", new EnumMap<>(Map.of(State.OPEN, 1)), "byNumber", Map.of(7, true),
        "empty", List.of(List.of(), Collections.emptySet(), Collections.emptyMap(), Map.of()), "null", null,
        "stamp", java.sql.Timestamp.from(Instant.parse("2024-01-01T00:00:01.123456Z")), "calendar", calendar,
        "more", List.of(Year.of(2024), YearMonth.of(2024, 2), MonthDay.of(2, 29), Period.ofDays(3), ZoneId.of("Asia/Tokyo"),
            OffsetTime.parse("10:15Z"), java.net.URI.create("urn:a"), Locale.CANADA_FRENCH, Currency.getInstance("EUR"),
            new StringBuilder("b"), new StringBuffer("c"), new AtomicLong(3), new AtomicBoolean(true), String.class,
            new java.net.URL("https://a/b?c#d"), TimeZone.getTimeZone("Asia/Tokyo"), new AbstractMap.SimpleEntry<>(1, 2)));
  }
}
