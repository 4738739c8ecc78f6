package generated;

import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;

/** Run FOLDER FIRST END: runs the programs with those seeds, from the class path or from FOLDER. */
public final class Run {
  public static void main(String[] args) throws Exception {
    ClassLoader loader = new URLClassLoader(new URL[] {new File(args[0]).toURI().toURL()});
    for (int seed = Integer.parseInt(args[1]); seed < Integer.parseInt(args[2]); seed++) {
      loader.loadClass("generated.Program" + seed).getMethod("run").invoke(null);
    }
  }
}
