import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;

/** A program to launch. Its first argument says what it does. */
public class Guest {
    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "echo":
                System.out.println(new BufferedReader(new InputStreamReader(System.in)).readLine());
                System.err.println("to stderr");
                System.exit(Integer.parseInt(args[1]));
                break;
            case "options":
                ManagementFactory.getRuntimeMXBean().getInputArguments().forEach(System.out::println);
                break;
            case "variable":
                System.out.println(System.getenv(args[1]));
                break;
            case "fork":
                String java = System.getProperty("java.home") + "/bin/java";
                new ProcessBuilder(java, "-cp", System.getProperty("java.class.path"), "Guest", "quiet")
                        .inheritIO().start().waitFor();
                break;
            case "wait":
                Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook ran")));
                System.out.println("ready");
                Thread.sleep(60_000);
                break;
            default:
                break;
        }
    }
}
