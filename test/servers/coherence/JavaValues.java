import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** Turns a test's JSON into Java objects. {"$": TYPE, "of": ...} names a type that JSON lacks. */
final class JavaValues {
  static Object of(JsonElement json) {
    if (json.isJsonNull()) return null;
    if (json.isJsonArray()) {
      List<Object> list = new ArrayList<>();
      json.getAsJsonArray().forEach(item -> list.add(of(item)));
      return list;
    }
    if (json.isJsonObject()) {
      JsonObject object = json.getAsJsonObject();
      if (object.has("$")) return typed(object.get("$").getAsString(), object.get("of"));
      Map<String, Object> map = new HashMap<>();
      object.entrySet().forEach(field -> map.put(field.getKey(), of(field.getValue())));
      return map;
    }
    if (json.getAsJsonPrimitive().isString()) return json.getAsString();
    if (json.getAsJsonPrimitive().isBoolean()) return json.getAsBoolean();
    if (!json.getAsString().matches("-?\\d+")) return json.getAsDouble();
    if (json.getAsLong() == json.getAsInt()) return json.getAsInt();
    return json.getAsLong();
  }

  static Map<Object, Object> mapOf(JsonElement pairs) {
    Map<Object, Object> map = new HashMap<>();
    for (JsonElement pair : pairs.getAsJsonArray()) {
      map.put(of(pair.getAsJsonArray().get(0)), of(pair.getAsJsonArray().get(1)));
    }
    return map;
  }

  private static Object typed(String type, JsonElement of) {
    return switch (type) {
      case "long" -> Long.valueOf(of.getAsString());
      case "short" -> Short.valueOf(of.getAsString());
      case "double" -> Double.valueOf(of.getAsString());
      case "bigint" -> new BigInteger(of.getAsString());
      case "uuid" -> UUID.fromString(of.getAsString());
      case "bytes" -> Base64.getDecoder().decode(of.getAsString());
      case "zeros" -> new byte[of.getAsInt()];
      case "date" -> new java.util.Date(of.getAsLong());
      case "letters" -> "x".repeat(of.getAsInt());
      case "set" -> new java.util.HashSet<>((List<?>) of(of));
      case "map" -> mapOf(of);
      case "product" -> new shop.Product(of.getAsString());
      case "sku" -> new shop.Sku(of.getAsString());
      case "record" -> new shop.Point(1, 2);
      case "unlisted" -> new unlisted.Invoice();
      default -> throw new IllegalArgumentException("No such type: " + type);
    };
  }
}
