import com.sun.net.httpserver.HttpServer;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.*;
import java.util.concurrent.TimeUnit;
import org.infinispan.commons.dataconversion.MediaType;
import org.infinispan.commons.marshall.ProtoStreamMarshaller;
import org.infinispan.configuration.cache.*;
import org.infinispan.configuration.global.GlobalConfigurationBuilder;
import org.infinispan.configuration.internal.PrivateGlobalConfigurationBuilder;
import org.infinispan.distribution.DistributionManager;
import org.infinispan.manager.DefaultCacheManager;
import org.infinispan.remoting.transport.jgroups.JGroupsTransport;
import org.infinispan.server.hotrod.HotRodServer;
import org.infinispan.server.hotrod.configuration.HotRodServerConfigurationBuilder;

/** An Infinispan server on loopback, and an application that uses its caches as it is told over HTTP. */
public class Members {
  static String[] arguments;
  static Path directory;
  static List<HotRodServer> firstEndpoints;
  static DefaultCacheManager first;
  static DefaultCacheManager second;
  static HotRodServer secondEndpoint;
  static final ProtoStreamMarshaller marshaller = new ProtoStreamMarshaller();

  /** Arguments: the open, SASL, TLS and embedded ports, a directory with server.p12, the authority's certificate, the port for commands. */
  public static void main(String[] args) throws Exception {
    directory = Path.of(args[4]);
    arguments = args;
    startFirstMember();
    DefaultCacheManager embedded = new DefaultCacheManager(new GlobalConfigurationBuilder().nonClusteredDefault().build());
    embedded.createCache("objects", new ConfigurationBuilder().build()).putAll(Map.of("text", "{\"n\":1}", 7L, Samples.parse("map:")));
    serve(embedded, endpoint("embedded", args[3]));
    marshaller.register(new KnownSchemaImpl());
    marshaller.register(new PrivateSchemaImpl());

    HttpServer commands = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[6])), 0);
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

  static void startFirstMember() throws Exception {
    first = startMember();
    var tlsEndpoint = Security.withTls(Security.withSasl(endpoint("tls", arguments[2]), "PLAIN"), directory, Path.of(arguments[5]));
    firstEndpoints = List.of(
        serve(first, endpoint("open", arguments[0])),
        serve(first, Security.withSasl(endpoint("sasl", arguments[1]), Security.ALL_MECHANISMS)),
        serve(first, tlsEndpoint));
  }

  /** Members find each other inside this process, with no socket. The default stack multicasts on every interface. */
  static final String IN_PROCESS = """
      <config xmlns="urn:org:jgroups">
        <SHARED_LOOPBACK bind_addr="127.0.0.1" diag.enabled="false"/><SHARED_LOOPBACK_PING/>
        <pbcast.NAKACK2/><UNICAST3/><pbcast.STABLE/><pbcast.GMS join_timeout="200"/><FRAG4/>
      </config>""";

  static DefaultCacheManager startMember() throws Exception {
    GlobalConfigurationBuilder global = new GlobalConfigurationBuilder();
    global.transport().defaultTransport().addProperty(JGroupsTransport.CONFIGURATION_XML, IN_PROCESS);
    global.serialization().addContextInitializer(new KnownSchemaImpl());
    // As in Infinispan Server, a cache with no encoding then keeps the bytes that clients send.
    global.addModule(PrivateGlobalConfigurationBuilder.class).serverMode(true);
    DefaultCacheManager member = new DefaultCacheManager(global.build(), false);
    var transport = member.getCacheManagerConfiguration().transport().properties();
    if (!transport.keySet().equals(Set.of(JGroupsTransport.CONFIGURATION_XML)))
      throw new IllegalStateException("The transport might leave this process: " + transport);
    member.start();
    return member;
  }

  static HotRodServerConfigurationBuilder endpoint(String name, String port) {
    return new HotRodServerConfigurationBuilder().name(name).host("127.0.0.1").port(Integer.parseInt(port));
  }

  static HotRodServer serve(DefaultCacheManager member, HotRodServerConfigurationBuilder endpoint) {
    HotRodServer server = new HotRodServer();
    server.start(endpoint.build(), member);
    server.postStart();
    return server;
  }

  static final Map<String, CacheMode> CLUSTERED = Map.of(
      "distributed", CacheMode.DIST_SYNC, "coarse", CacheMode.DIST_SYNC,
      "replicated", CacheMode.REPL_SYNC, "invalidation", CacheMode.INVALIDATION_SYNC);

  /** `mediaType` is none, one, or the key's and the value's. `kind` is local, one of CLUSTERED, or stored: all entries in files and one in memory. */
  static void create(String name, String mediaType, String kind) throws InterruptedException {
    ConfigurationBuilder cache = new ConfigurationBuilder();
    cache.statistics().enable();
    if (!mediaType.isEmpty()) cache.encoding().key().mediaType(mediaType.split(" ")[0]).encoding().value().mediaType(mediaType.replaceAll(".* ", ""));
    boolean clustered = CLUSTERED.containsKey(kind);
    // Each run of the expiration task iterates over the whole cache, and only local caches are tested with expiry.
    if (clustered) cache.clustering().cacheMode(CLUSTERED.get(kind));
    else cache.expiration().wakeUpInterval(200);
    if (kind.equals("coarse")) cache.clustering().hash().numSegments(21).numOwners(1);
    if (kind.equals("stored")) {
      cache.memory().maxCount(1).persistence().addSoftIndexFileStore()
          .dataLocation(directory.resolve(name) + "-data").indexLocation(directory.resolve(name) + "-index");
    }
    for (DefaultCacheManager member : clustered ? List.of(first, second) : List.of(first)) {
      var created = member.createCache(name, cache.build()).getAdvancedCache();
      while (clustered && !isBalanced(created.getDistributionManager(), member)) Thread.sleep(20);
    }
  }

  static boolean isBalanced(DistributionManager distribution, DefaultCacheManager member) {
    var topology = distribution.getCacheTopology();
    return topology.getPendingCH() == null && topology.getCurrentCH().getMembers().contains(member.getAddress());
  }

  static Object obey(String[] words) throws Exception {
    switch (words[0]) {
      case "create" -> create(words[1], words[2], words[3]);
      case "recreate" -> {
        first.administration().removeCache(words[1]);
        create(words[1], words[2], "local");
      }
      case "destroy" -> first.administration().removeCache(words[1]);
      case "cleanUp" -> cleanUpCache(words[1]);
      case "restart" -> {
        firstEndpoints.forEach(HotRodServer::stop);
        first.stop();
        startFirstMember();
      }
      case "join" -> secondEndpoint = serve(second = startMember(), endpoint("open", words[1]));
      case "leave" -> {
        secondEndpoint.stop();
        second.stop();
        second = null;
      }
      case "clear" -> first.getCache(words[1]).clear();
      case "texts" -> { return texts(words[1]); }
      case "primary" -> { return primary(words[1], Samples.parse(words[2])); }
      case "reads" -> { return (words[2].equals("first") ? first : second).getCache(words[1]).getAdvancedCache().getStats().getHits(); }
      default -> change(words);
    }
    return "";
  }

  /** Removes the cache from every member that has it. It is cleared first, so that no entries are rebalanced. */
  static void cleanUpCache(String name) {
    for (DefaultCacheManager member : Arrays.asList(first, second)) {
      if (member == null || !member.isRunning(name)) continue;
      member.getCache(name).clear();
      member.administration().removeCache(name);
    }
  }

  /** Each entry of a text/plain cache on a line, with a tab after the key. */
  static String texts(String name) {
    StringBuilder lines = new StringBuilder();
    first.<byte[], byte[]>getCache(name).getAdvancedCache().withStorageMediaType().forEach((key, value) ->
        lines.append(new String(key, StandardCharsets.UTF_8) + "\t" + new String(value, StandardCharsets.UTF_8) + "\n"));
    return lines.toString();
  }

  static String primary(String name, Object key) {
    var cache = first.getCache(name).getAdvancedCache();
    Object stored = cache.getKeyDataConversion().toStorage(key);
    return cache.getDistributionManager().getCacheTopology().getDistribution(stored).isPrimary() ? "first" : "second";
  }

  /** Hands the cache what the Java client would send: ProtoStream bytes, which the server converts as it must. */
  static void change(String[] words) throws Exception {
    var plain = first.getCache(words[1]).getAdvancedCache();
    if (words[0].equals("putStored")) {
      plain.withStorageMediaType().put(Samples.parse(words[2]), Samples.parse(words[3]));
      return;
    }
    var cache = plain.withMediaType(MediaType.APPLICATION_PROTOSTREAM, MediaType.APPLICATION_PROTOSTREAM);
    byte[] key = marshaller.objectToByteBuffer(Samples.parse(words[2]));
    switch (words[0]) {
      case "put" -> cache.put(key, marshaller.objectToByteBuffer(Samples.parse(words[3])));
      case "putAll" -> {
        Map<Object, Object> entries = new LinkedHashMap<>();
        for (int index = 2; index < words.length; index += 2)
          entries.put(marshaller.objectToByteBuffer(Samples.parse(words[index])), marshaller.objectToByteBuffer(Samples.parse(words[index + 1])));
        cache.putAll(entries);
      }
      case "remove" -> cache.remove(key);
      case "expire" -> cache.put(key, cache.get(key), Long.parseLong(words[3]), TimeUnit.MILLISECONDS);
      default -> throw new IllegalArgumentException(words[0]);
    }
  }
}
