package shop;

import java.util.List;
import java.util.concurrent.TimeUnit;
import org.redisson.Redisson;
import org.redisson.api.*;
import org.redisson.client.codec.StringCodec;
import org.redisson.codec.*;
import org.redisson.config.Config;

public class RedissonMaps {
  public static class Item implements java.io.Serializable { public int n = 1; }

  public static void main(String[] args) {
    Config config = new Config();
    config.useSingleServer().setAddress(args[0]).setDnsMonitoringInterval(-1).setConnectionMinimumIdleSize(1);
    RedissonClient client = Redisson.create(config);
    JsonJacksonCodec json = new JsonJacksonCodec();
    List<RMap<Object, Item>> maps = List.of(client.getMap("json", json), client.getMap("java", new SerializationCodec()),
        client.getMapCache("cache", json));
    for (RMap<Object, Item> map : maps)
      for (Object key : List.of("a \"é\" 😀\u001f", 7, 9007199254740993L)) map.fastPut(key, new Item());
    client.getMap("text", new CompositeCodec(StringCodec.INSTANCE, json, json)).fastPut("a", new Item());
    RMapCache<Object, Item> cache = client.getMapCache("cache", json);
    cache.fastPut("lasting", new Item(), 1, TimeUnit.HOURS, 1, TimeUnit.HOURS);
    cache.fastPut("expired", new Item(), 1, TimeUnit.MILLISECONDS);
    cache.fastPut("idle", new Item(), 0, TimeUnit.MILLISECONDS, 1, TimeUnit.MILLISECONDS);
    // Before Redisson's own task removes what has expired.
    Runtime.getRuntime().halt(0);
  }
}
