import com.tangosol.util.Filter;
import com.tangosol.util.InvocableMapHelper;
import com.tangosol.util.QueryHelper;
import com.tangosol.util.SimpleMapEntry;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Asks Coherence which entries each condition matches, with no cluster. Both files have one item a line; an entry is
 * its fields joined by tabs. The third file gets a line per condition: 1, 0 or E (it threw) for each entry.
 */
public class Verdicts {
  public static class Maker {
    String city;

    public String getCity() { return city; }
  }

  public static class Product {
    String name;
    Integer stock;
    Double price;
    Long sku;
    Boolean active;
    List<String> tags;
    Maker maker;

    public String getName() { return name; }
    public Integer getStock() { return stock; }
    public Double getPrice() { return price; }
    public Long getSku() { return sku; }
    public Boolean getActive() { return active; }
    public List<String> getTags() { return tags; }
    public Maker getMaker() { return maker; }
  }

  static <T> T read(String text, java.util.function.Function<String, T> parse) {
    return text.equals("null") ? null : parse.apply(text);
  }

  static Map.Entry<Object, Object> entry(String line) {
    String[] fields = line.split("\t", -1);
    Product product = new Product();
    product.name = read(fields[1], text -> text);
    product.stock = read(fields[2], Integer::valueOf);
    product.price = read(fields[3], Double::valueOf);
    product.sku = read(fields[4], Long::valueOf);
    product.active = read(fields[5], Boolean::valueOf);
    product.tags = read(fields[6], text -> new ArrayList<>(text.isEmpty() ? List.of() : List.of(text.split(","))));
    product.maker = read(fields[7], city -> {
      Maker maker = new Maker();
      maker.city = city;
      return maker;
    });
    return new SimpleMapEntry<>(Integer.valueOf(fields[0]), product);
  }

  @SuppressWarnings({"rawtypes", "unchecked"})
  static String verdicts(String condition, List<Map.Entry<Object, Object>> entries) {
    Filter filter;
    try {
      filter = QueryHelper.createFilter(condition);
    } catch (RuntimeException refused) {
      return "refused";
    }
    StringBuilder line = new StringBuilder();
    for (var entry : entries) {
      try {
        line.append(InvocableMapHelper.evaluateEntry(filter, entry) ? '1' : '0');
      } catch (RuntimeException thrown) {
        line.append('E');
      }
    }
    return line.toString();
  }

  /** Takes three paths for each batch: its entries, its conditions and its output. */
  public static void main(String[] files) throws Exception {
    for (int index = 0; index < files.length; index += 3) {
      var entries = Files.readAllLines(Path.of(files[index])).stream().map(Verdicts::entry).toList();
      var conditions = Files.readAllLines(Path.of(files[index + 1]));
      Files.write(Path.of(files[index + 2]), conditions.stream().map(condition -> verdicts(condition, entries)).toList());
    }
  }
}
