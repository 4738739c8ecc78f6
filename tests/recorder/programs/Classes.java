import java.io.*;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.*;
import java.util.*;
import java.util.function.BiConsumer;
import java.util.stream.Stream;

/**
 * Goes through every class of the JDK, or of the jars given. `dump` writes each to stdout after its
 * length. `link` has the JVM verify each, and prints those that it refuses.
 */
public final class Classes {
  public static void main(String[] args) throws Exception {
    List<String> jars = new ArrayList<>(Arrays.asList(args).subList(1, args.length));
    List<URL> urls = new ArrayList<>();
    for (String jar : jars) urls.add(new File(jar).toURI().toURL());
    ClassLoader loader = new URLClassLoader(urls.toArray(new URL[0]));
    DataOutputStream out = new DataOutputStream(new BufferedOutputStream(System.out));
    int[] linked = {0};
    BiConsumer<String, Path> visit = (name, file) -> {
      try {
        if (args[0].equals("dump")) {
          out.writeInt((int) Files.size(file));
          Files.copy(file, out);
        } else {
          Class.forName(name, false, loader).getDeclaredConstructors();
          linked[0]++;
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      } catch (ClassNotFoundException | LinkageError | SecurityException e) {
        System.out.println(name + " " + (e instanceof VerifyError || e instanceof ClassFormatError ? e : "cannot load"));
      }
    };

    Path runtimeJar = Paths.get(System.getProperty("java.home"), "lib", "rt.jar");
    if (jars.isEmpty() && Files.exists(runtimeJar)) jars.add(runtimeJar.toString());
    if (jars.isEmpty()) walk(FileSystems.getFileSystem(URI.create("jrt:/")).getPath("/modules"), 2, visit);
    for (String jar : jars) {
      walk(FileSystems.newFileSystem(Paths.get(jar), (ClassLoader) null).getPath("/"), 0, visit);
    }
    out.flush();
    if (args[0].equals("link")) System.out.println(linked[0] + " linked");
  }

  static void walk(Path root, int skipped, BiConsumer<String, Path> visit) throws IOException {
    try (Stream<Path> files = Files.walk(root)) {
      files.filter(file -> file.toString().endsWith(".class")).sorted().forEach(file -> {
        String path = file.subpath(skipped, file.getNameCount()).toString();
        visit.accept(path.substring(0, path.length() - ".class".length()).replace('/', '.'), file);
      });
    }
  }
}
