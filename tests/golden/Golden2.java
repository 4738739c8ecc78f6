import java.nio.ByteBuffer;

/**
 * The program behind the traces of format 2, which were compiled with -g and recorded with -Xmx32m.
 * It adds to Golden what that format adds: a root in a frame, native memory and a full heap.
 */
public class Golden2 {
  static ByteBuffer buffer;

  public static void main(String[] args) {
    Golden.main(args);
    buffer = ByteBuffer.allocateDirect(4096);
    short[] held = new short[500];
    try {
      buffer.put(new byte[args.length + (1 << 30)]);
    } catch (OutOfMemoryError expected) {
      System.exit(0);
    }
    held[0] = 1;
  }
}
