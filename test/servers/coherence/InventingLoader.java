import com.tangosol.net.cache.CacheLoader;

/** Has a value for every key, so that any read-through leaves an entry behind. */
public class InventingLoader implements CacheLoader<Object, Object> {
  @Override
  public Object load(Object key) {
    return "{\"loaded\":true}";
  }
}
