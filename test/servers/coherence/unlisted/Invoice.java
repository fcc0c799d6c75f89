package unlisted;

public class Invoice implements java.io.Serializable {
  int total = 1;
}
