import com.sun.jdi.*;
import com.sun.jdi.connect.*;
import com.sun.jdi.event.*;
import com.sun.jdi.request.*;
import java.util.*;

/** Debugs Debugged, in the JVM that its arguments start, and exits with that JVM's status. */
public final class Debugger {
  static <E> E next(VirtualMachine vm, Class<E> kind) throws InterruptedException {
    while (true) {
      EventSet events = vm.eventQueue().remove();
      for (Event event : events) if (kind.isInstance(event)) return kind.cast(event);
      events.resume();
    }
  }

  static void debug(VirtualMachine vm) throws Exception {
    EventRequestManager requests = vm.eventRequestManager();
    ClassPrepareRequest prepare = requests.createClassPrepareRequest();
    prepare.addClassFilter("Debugged");
    prepare.enable();
    ClassType type = (ClassType) next(vm, ClassPrepareEvent.class).referenceType();
    requests.createBreakpointRequest(type.methodsByName("make").get(0).location()).enable();
    for (long end = System.nanoTime() + 3_000_000_000L; System.nanoTime() < end; ) {
      vm.resume();
      ThreadReference thread = next(vm, BreakpointEvent.class).thread();
      thread.frame(0).getArgumentValues();
      type.setValue(type.fieldByName("note"), thread.frame(0).getArgumentValues().get(0));
    }
    requests.deleteAllBreakpoints();
    type.setValue(type.fieldByName("done"), vm.mirrorOf(true));
    vm.dispose();
  }

  public static void main(String[] args) throws Exception {
    ListeningConnector connector = Bootstrap.virtualMachineManager().listeningConnectors().stream()
        .filter(each -> each.name().endsWith("SocketListen")).findFirst().get();
    Map<String, Connector.Argument> options = connector.defaultArguments();
    options.get("localAddress").setValue("127.0.0.1");
    options.get("port").setValue("0");
    String port = connector.startListening(options).replaceAll(".*:", "");
    List<String> command = new ArrayList<>(Arrays.asList(args));
    command.addAll(Arrays.asList("-agentlib:jdwp=transport=dt_socket,address=127.0.0.1:" + port, "Debugged"));
    Process debugged = new ProcessBuilder(command).inheritIO().start();
    debug(connector.accept(options));
    System.exit(debugged.waitFor());
  }
}
