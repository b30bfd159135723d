/* Counts the primes below the number in limit.txt, a tenth at a time. It knows nothing of the pool. */
#include <stdio.h>

static int is_prime(long number) {
    for (long divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return 0;
    return number > 1;
}

int main(void) {
    long limit, count = 0;
    FILE *file = fopen("limit.txt", "r");
    if (!file || fscanf(file, "%ld", &limit) != 1 || limit < 10) {
        fprintf(stderr, "limit.txt must hold a number, 10 or more\n");
        return 1;
    }
    for (long number = 1; number <= limit; number++) {
        count += is_prime(number - 1);
        if (number % (limit / 10) == 0)
            printf("%ld primes below %ld\n", count, number);
    }
    return 0;
}
