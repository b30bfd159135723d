import java.util.stream.IntStream;

public class Primes {
    public static void main(String[] words) {
        int limit = Integer.parseInt(words[0]);
        System.out.println(IntStream.range(2, limit).filter(Primes::isPrime).count());
    }

    static boolean isPrime(int number) {
        return IntStream.rangeClosed(2, (int) Math.sqrt(number)).allMatch(divisor -> number % divisor != 0);
    }
}
