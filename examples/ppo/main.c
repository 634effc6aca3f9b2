/* Trains until CartPole is solved. Exit status: 0 solved, 1 not, 2 bad usage. */
#include "dump.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static const char USAGE[] = "usage: tilegym_ppo [--seed N] [--iterations N] [--dump FILE]\n\n"
                            "  --seed N        by default 1\n"
                            "  --iterations N  give up after so many; by default 200\n"
                            "  --dump FILE     at the end, write one step's inputs and gradients as JSON\n\n"
                            "TILEGYM_DEVICE=cpu or cuda:N chooses the device.\n";

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool parse_count(const char *option, const char *text, long long least, long long *count) {
    char *end;
    errno = 0;
    *count = strtoll(text, &end, 10);
    if (end > text && !*end && !errno && *count >= least)
        return true;
    fprintf(stderr, "tilegym_ppo: %s: expected a whole number from %lld up, got \"%s\"\n", option, least,
            text);
    return false;
}

static tg_status train(ppo *trainer, long long iterations) {
    double start = seconds();
    for (long long done = 1; done <= iterations && !ppo_is_solved(trainer); done++) {
        if (ppo_play(trainer) != TG_OK || ppo_learn(trainer) != TG_OK)
            return trainer->run.status;
        if (done % 5 == 0)
            printf("%7lld timesteps  mean return %5.1f\n", (long long)trainer->timesteps,
                   ppo_mean_return(trainer));
    }
    printf("%s: a mean return of %.1f after %lld timesteps, in %.1f s\n",
           ppo_is_solved(trainer) ? "solved" : "not solved", ppo_mean_return(trainer),
           (long long)trainer->timesteps, seconds() - start);
    return TG_OK;
}

static int exit_status(bool is_fine) {
    if (fflush(stdout) == 0 && !ferror(stdout))
        return is_fine ? EXIT_SUCCESS : EXIT_FAILURE;
    fputs("tilegym_ppo: could not write to standard output\n", stderr);
    return EXIT_FAILURE;
}

int main(int argc, char **argv) {
    static const struct option options[] = {{"seed", required_argument, NULL, 's'},
                                            {"iterations", required_argument, NULL, 'i'},
                                            {"dump", required_argument, NULL, 'd'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    long long seed = 1, iterations = 200;
    const char *dump = NULL;
    bool understood = true;
    for (int letter; understood && (letter = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (letter == 'h')
            return exit_status(fputs(USAGE, stdout) >= 0);
        if (letter == 'd')
            dump = optarg;
        else if (letter == 's')
            understood = parse_count("--seed", optarg, 0, &seed);
        else
            understood = letter == 'i' && parse_count("--iterations", optarg, 1, &iterations);
    }
    if (!understood || optind < argc) {
        fputs(USAGE, stderr);
        return 2;
    }

    tg_device device = tg_default_device();
    printf("device: %s (%s)\n", tg_device_name(device), tg_default_device_reason());
    ppo trainer;
    tg_status status = ppo_create(&trainer, &PPO_SMALL, device, (uint64_t)seed);
    if (status == TG_OK)
        status = train(&trainer, iterations);
    if (status == TG_OK && dump)
        status = ppo_dump(&trainer, dump);
    if (status != TG_OK)
        fprintf(stderr, "tilegym_ppo: %s\n", tg_last_error());
    bool solved = status == TG_OK && ppo_is_solved(&trainer);
    ppo_destroy(&trainer);
    return exit_status(solved);
}
