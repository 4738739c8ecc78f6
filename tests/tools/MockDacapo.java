/** Has DaCapo's command line, and one benchmark that passes validation and one that does not. */
public class MockDacapo {
    public static void main(String[] args) {
        String name = args[args.length - 1];
        if (name.equals("-l")) {
            System.out.println("valid invalid");
            return;
        }
        System.out.println(System.nanoTime());
        boolean passed = name.equals("valid") && args[0].equals("-s");
        System.err.println("===== DaCapo " + name + (passed ? " PASSED" : " FAILED") + " =====");
        System.exit(passed ? 0 : 254);
    }
}
