import com.hazelcast.config.*;
import com.hazelcast.core.*;
import com.hazelcast.map.IMap;
import com.hazelcast.map.MapLoader;
import com.sun.net.httpserver.HttpServer;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.TimeUnit;

/** A Hazelcast member on loopback, and an application that uses its maps as it is told over HTTP. */
public class Members {
  static int firstPort;
  static HazelcastInstance first;
  static HazelcastInstance second;

  /** Arguments: the member's port and the port for commands. */
  public static void main(String[] args) throws Exception {
    firstPort = Integer.parseInt(args[0]);
    first = start(firstPort);
    HttpServer commands = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[1])), 0);
    commands.createContext("/", exchange -> {
      Object answer = null;
      int status = 200;
      try {
        String lines = new String(exchange.getRequestBody().readAllBytes(), StandardCharsets.UTF_8);
        for (String line : lines.split("\n")) answer = obey(line.split("\t", -1));
      } catch (Throwable failure) {
        answer = failure;
        status = 500;
      }
      exchange.sendResponseHeaders(status, 0);
      exchange.getResponseBody().write(String.valueOf(answer).getBytes(StandardCharsets.UTF_8));
      exchange.close();
    });
    commands.start();
    System.out.println("members ready");
  }

  /** The default configuration would probe cloud addresses, send multicasts and phone home. */
  static HazelcastInstance start(int port) {
    Config config = new Config()
        .setProperty("hazelcast.phone.home.enabled", "false")
        .setProperty("hazelcast.metrics.enabled", "false")
        .setProperty("hazelcast.health.monitoring.level", "OFF")
        .setProperty("hazelcast.socket.bind.any", "false")
        .setProperty("hazelcast.wait.seconds.before.join", "0")
        .setProperty("hazelcast.internal.map.expiration.task.period.seconds", "1")
        .setProperty("hazelcast.internal.map.expiration.cleanup.operation.count", "271");
    NetworkConfig network = config.getNetworkConfig().setPort(port).setPortAutoIncrement(false);
    network.getInterfaces().setEnabled(true).addInterface("127.0.0.1");
    network.getJoin().getAutoDetectionConfig().setEnabled(false);
    network.getJoin().getMulticastConfig().setEnabled(false);
    network.getJoin().getTcpIpConfig().setEnabled(true).addMember("127.0.0.1:" + firstPort);

    config.getMapConfig("loading-*").getMapStoreConfig().setEnabled(true).setImplementation(new Loader());
    config.getMapConfig("idling-*").setMaxIdleSeconds(3);
    return Hazelcast.newHazelcastInstance(config);
  }

  static Object obey(String[] words) throws Exception {
    if (words[0].equals("join")) return join(Integer.parseInt(words[1]));
    IMap<Object, Object> map = words.length > 1 ? first.getMap(words[1]) : null;
    Object key = words.length > 2 ? Samples.parse(words[2]) : null;
    switch (words[0]) {
      case "put" -> map.set(key, Samples.parse(words[3]));
      case "putAll" -> putAll(map, words);
      case "remove" -> map.delete(key);
      case "evict" -> map.evict(key);
      case "expire" -> map.setTtl(key, Long.parseLong(words[3]), TimeUnit.MILLISECONDS);
      case "clear" -> map.clear();
      case "destroy" -> map.destroy();
      case "crash" -> second.getLifecycleService().terminate();
      case "restart" -> {
        first.getLifecycleService().terminate();
        first = start(firstPort);
      }
      case "crowd" -> crowd(map, (Integer) key);
      case "get" -> { return map.get(key); }
      case "size" -> { return map.size(); }
      default -> throw new IllegalArgumentException(words[0]);
    }
    return "";
  }

  /** Writes the alternating keys and values that follow the command and the map's name in `words`. */
  static void putAll(IMap<Object, Object> map, String[] words) throws Exception {
    Map<Object, Object> entries = new HashMap<>();
    for (int index = 2; index < words.length; index += 2)
      entries.put(Samples.parse(words[index]), Samples.parse(words[index + 1]));
    map.putAll(entries);
  }

  /** Returns once the new member holds its share of entries and backups. */
  static Object join(int port) throws InterruptedException {
    second = start(port);
    while (!first.getPartitionService().isClusterSafe()) Thread.sleep(50);
    return "";
  }

  /** Puts `count` entries in one partition. */
  static void crowd(IMap<Object, Object> map, int count) {
    Map<Object, Object> entries = new HashMap<>();
    for (int key = 0; entries.size() < count; key++)
      if (first.getPartitionService().getPartition(key).getPartitionId() == 0) entries.put(key, "{}");
    map.putAll(entries);
  }

  /** A database that has every key. */
  static class Loader implements MapLoader<Object, Object> {
    public Object load(Object key) { return "{\"loaded\":true}"; }
    public Map<Object, Object> loadAll(Collection<Object> keys) { return Map.of(); }
    public Iterable<Object> loadAllKeys() { return null; }
  }
}
