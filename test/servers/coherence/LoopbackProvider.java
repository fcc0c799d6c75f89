import io.grpc.ServerBuilder;
import io.grpc.ServerCredentials;
import io.grpc.ServerProvider;
import io.grpc.netty.NettyServerBuilder;
import java.net.InetSocketAddress;

/** Coherence ignores its gRPC address setting and would listen on every interface. */
final class LoopbackProvider extends ServerProvider {
  @Override
  protected boolean isAvailable() {
    return true;
  }

  @Override
  protected int priority() {
    return 10;
  }

  @Override
  protected ServerBuilder<?> builderForPort(int port) {
    return NettyServerBuilder.forAddress(new InetSocketAddress("127.0.0.1", port));
  }

  @Override
  protected NewServerBuilderResult newServerBuilderForPort(int port, ServerCredentials credentials) {
    InetSocketAddress address = new InetSocketAddress("127.0.0.1", port);
    return NewServerBuilderResult.serverBuilder(NettyServerBuilder.forAddress(address, credentials));
  }
}
