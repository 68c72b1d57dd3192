package example;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** A library named `net`, for frames in Android's YUV_420_888. Threads take turns at it. */
public final class Classifier implements AutoCloseable {
  static {
    System.loadLibrary("classifier");
  }

  private long context;

  /** 0 threads is one for each processor. */
  public Classifier(int threads) {
    context = create(threads);
  }

  /**
   * Gives each class's probability. The buffers must be direct, as a camera's are, and are read from
   * their starts. {@code rotation} is the degrees clockwise that make the frame upright.
   */
  public synchronized float[] classify(ByteBuffer y, ByteBuffer u, ByteBuffer v, int width,
      int height, int rowStride, int chromaRowStride, int chromaPixelStride, int rotation) {
    if (context == 0)
      throw new IllegalStateException("the classifier is closed");
    requirePlane(y, width, height, rowStride, 1);
    requirePlane(u, (width + 1) / 2, (height + 1) / 2, chromaRowStride, chromaPixelStride);
    requirePlane(v, (width + 1) / 2, (height + 1) / 2, chromaRowStride, chromaPixelStride);
    return run(
        context, y, u, v, width, height, rowStride, chromaRowStride, chromaPixelStride, rotation);
  }

  public static String label(int index) {
    return new String(labelBytes(index), StandardCharsets.UTF_8);
  }

  @Override
  public synchronized void close() {
    destroy(context);
    context = 0;
  }

  /** C cannot see where a buffer ends. */
  private static void requirePlane(
      ByteBuffer plane, long width, long height, int rowStride, int pixelStride) {
    if (!plane.isDirect() || rowStride <= 0
        || plane.capacity() <= (height - 1) * rowStride + (width - 1) * pixelStride)
      throw new IllegalArgumentException("a plane is not direct, or does not fit its strides");
  }

  private static native long create(int threads);
  private static native void destroy(long context);
  private static native float[] run(long context, ByteBuffer y, ByteBuffer u, ByteBuffer v,
      int width, int height, int rowStride, int chromaRowStride, int chromaPixelStride,
      int rotation);
  private static native byte[] labelBytes(int index);
}
