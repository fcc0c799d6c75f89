package shop;

import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import org.springframework.data.annotation.Id;
import org.springframework.data.redis.core.RedisHash;
import org.springframework.data.redis.core.index.Indexed;

@RedisHash(value = "order", timeToLive = 86400)
public record Order(
    @Id String id,
    @Indexed String status,
    boolean paid,
    LocalDate placed,
    Address address,
    List<Line> lines,
    Map<String, Object> notes) {

  public record Address(String city, String zip) {}

  public record Line(long sku, String title, int quantity, double price) {}
}
