package shop;

import java.io.Serializable;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** An application's plain class. */
public class Product implements Serializable {
  public enum Size { SMALL, LARGE }

  public static class Maker implements Serializable {
    String name = "Acme";
    Map<String, Long> plants = new TreeMap<>(Map.of("Graz", 9007199254740993L));
  }

  String name;
  String note = null;
  long serial = Long.MAX_VALUE;
  double weight = 1.5;
  BigDecimal price = new BigDecimal("12345678901234567890.10");
  Size size = Size.LARGE;
  LocalDate since = LocalDate.of(2020, 2, 29);
  int[] ratings = {4, 5};
  List<String> tags = List.of("new", "blue");
  Maker maker = new Maker();

  public Product() {}

  public Product(String name) {
    this.name = name;
  }
}
