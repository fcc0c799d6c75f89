package shop;

import com.tangosol.io.pof.PofReader;
import com.tangosol.io.pof.PofWriter;
import com.tangosol.io.pof.PortableObject;
import java.io.IOException;

/** A class that only POF can serialize. */
public class Sku implements PortableObject {
  String code;

  public Sku() {}

  public Sku(String code) {
    this.code = code;
  }

  @Override
  public void readExternal(PofReader in) throws IOException {
    code = in.readString(0);
  }

  @Override
  public void writeExternal(PofWriter out) throws IOException {
    out.writeString(0, code);
  }
}
