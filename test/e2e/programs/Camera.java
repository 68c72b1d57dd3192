import example.Classifier;
import java.io.PrintStream;
import java.nio.ByteBuffer;

/** Classifies one NV21 frame from its input, through three views of it as Android gives them. */
public final class Camera {
  public static void main(String[] arguments) throws Exception {
    int width = Integer.parseInt(arguments[0]), height = Integer.parseInt(arguments[1]);
    byte[] frame = System.in.readAllBytes();
    int area = width * height;
    ByteBuffer all = ByteBuffer.allocateDirect(frame.length).put(frame), y = all.slice(0, area);
    ByteBuffer v = all.slice(area, area / 2 - 1), u = all.slice(area + 1, area / 2 - 1);
    PrintStream out = new PrintStream(System.out, true, "UTF-8");

    Classifier classifier = new Classifier(2);
    float[] probabilities = classifier.classify(y, u, v, width, height, width, width, 2, 90);
    for (int index = 0; index < probabilities.length; ++index)
      out.println(probabilities[index] + " " + Classifier.label(index));

    Runnable[] mistakes = {
        () -> classifier.classify(y, u, v, width, height, width, width, 2, 45),
        () -> classifier.classify(y, u, v, width, height + 2, width, width, 2, 0),
        () -> Classifier.label(probabilities.length),
        () -> {
          classifier.close();
          classifier.classify(y, u, v, width, height, width, width, 2, 0);
        }};
    for (Runnable mistake : mistakes)
      try {
        mistake.run();
      } catch (RuntimeException error) {
        out.println(error.getMessage());
      }
  }
}
