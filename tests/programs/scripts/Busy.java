// Spends its time in Busy::inner, which Busy::outer calls.
public class Busy {
    static volatile long sink;

    static void inner() {
        for (int i = 0; i < 100000; i++) sink += i;
    }

    static void outer() {
        for (int i = 0; i < 100; i++) inner();
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 300; i++) outer();
        System.out.println("ready " + ProcessHandle.current().pid());
        while (true) outer();
    }
}
