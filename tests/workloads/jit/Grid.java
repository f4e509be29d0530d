// Spins in compiled code, prints its pid, and ends with its input.
public class Grid {
    static long solve(int count) {
        long x = 0;
        for (int i = 0; i < count; i++)
            x = x * 31 + (x >> 7) + i;
        return x;
    }

    public static void main(String[] words) throws java.io.IOException {
        long sum = 0;
        for (int i = 0; i < 4000; i++)
            sum += solve(100000);
        System.out.println(ProcessHandle.current().pid());
        while (System.in.read() >= 0)
            for (int i = 0; i < 4000; i++)
                sum += solve(100000);
        System.exit(sum == 1 ? 1 : 0);
    }
}
