package shop;

import com.fasterxml.jackson.annotation.*;
import com.fasterxml.jackson.databind.*;
import com.fasterxml.jackson.datatype.jsr310.JavaTimeModule;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.springframework.data.redis.serializer.*;

@SuppressWarnings({"deprecation", "removal"})
public class Serializers {
  @JsonTypeInfo(use = JsonTypeInfo.Id.NAME) public static class ByName { public int n = 1; }
  @JsonTypeInfo(use = JsonTypeInfo.Id.MINIMAL_CLASS) public static class ByShortName { public int n = 1; }
  public static class Files { public String[] names = {"report.PDF", "photo.JPG"}, people = {"john.Smith", "Ann"}; }
  public static class Beside {
    @JsonTypeInfo(use = JsonTypeInfo.Id.CLASS, include = JsonTypeInfo.As.EXTERNAL_PROPERTY)
    public Object line = new Model.Line("a", 1);
  }

  static void print(String name, byte[] bytes) {
    System.out.println(name + "\t" + Base64.getEncoder().encodeToString(bytes));
  }

  static ObjectMapper typed(JsonTypeInfo.As as) {
    ObjectMapper mapper = new ObjectMapper().registerModule(new JavaTimeModule());
    return mapper.activateDefaultTyping(mapper.getPolymorphicTypeValidator(), ObjectMapper.DefaultTyping.EVERYTHING, as);
  }

  public static void main(String[] args) throws Exception {
    RedisSerializer<Object> jdk = new JdkSerializationRedisSerializer(), spring = new GenericJackson2JsonRedisSerializer();
    Model.of("invoice", new Model.Invoice(), "lists", Map.of("all", Model.lists()), "maps", Map.of("all", Model.maps()),
        "times", Model.times(), "scalars", Model.scalars(), "cycle", new Model.Parent(), "long text", Map.of("a", "é".repeat(40_000)),
        "own form", Map.of("a", new Model.OwnForm(), "b", 1), "external", new Model.External(),
        "view", Map.of("a", new TreeMap<>(Map.of("a", 1, "b", 2)).headMap("b")), "text key", "é😀", "int key", -7, "long key", -7L)
        .forEach((name, value) -> print("java " + name, jdk.serialize(value)));

    print("jackson spring", spring.serialize(new Model.Invoice()));
    print("jackson files", spring.serialize(new Files()));
    var redisson = new org.redisson.codec.JsonJacksonCodec();
    print("jackson redisson", redisson.getObjectMapper().writeValueAsBytes(new Model.Invoice()));
    Map<JsonTypeInfo.As, ObjectMapper> mappers = new EnumMap<>(JsonTypeInfo.As.class);
    for (var as : List.of(JsonTypeInfo.As.PROPERTY, JsonTypeInfo.As.WRAPPER_ARRAY, JsonTypeInfo.As.WRAPPER_OBJECT)) {
      mappers.put(as, typed(as));
      print("jackson " + as, mappers.get(as).writeValueAsBytes(new Model.Invoice()));
      print("jackson times " + as, mappers.get(as).writeValueAsBytes(Model.times()));
    }
    ObjectMapper plain = new ObjectMapper();
    print("jackson annotated", plain.writeValueAsBytes(Model.of("a", List.of(plain.valueToTree(new ByName()), plain.valueToTree(new ByShortName())), "b", new Beside())));

    int number = 0;
    for (String line : new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8)).lines().toList()) {
      Object value = plain.readValue(line, Object.class);
      print("java " + number, jdk.serialize(value));
      for (var as : mappers.keySet()) print("jackson " + as + " " + number, mappers.get(as).writeValueAsBytes(value));
      number++;
    }
  }
}
