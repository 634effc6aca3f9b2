/* tilegym doctor: its options, and the files that it writes. */
#include "cli.h"
#include "doctor.h"

#include "harness/cases/parse.h"
#include "harness/pool/pool.h"
#include "harness/results/output_file.h"

#include <getopt.h>
#include <stdlib.h>

typedef struct options {
    bool json, workload;
    const char *bundle, *lock, *verify;
    uint64_t seconds;
} options;

static int parse_options(int argc, char **argv, options *given) {
    static const struct option known[] = {{"json", no_argument, NULL, 'j'},
                                          {"workload", no_argument, NULL, 'w'},
                                          {"bundle", required_argument, NULL, 'b'},
                                          {"lock", required_argument, NULL, 'l'},
                                          {"verify", required_argument, NULL, 'v'},
                                          {"timeout", required_argument, NULL, 't'},
                                          {0}};
    for (int letter; (letter = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (letter == '?')
            return CLI_BAD_USAGE;
        if (letter == 'j' || letter == 'w')
            *(letter == 'j' ? &given->json : &given->workload) = true;
        else if (letter != 't')
            *(letter == 'b' ? &given->bundle : letter == 'l' ? &given->lock : &given->verify) = optarg;
        else if (tgh_parse_count(optarg, 86400, &given->seconds) != TG_OK || given->seconds == 0)
            return cli_fail(CLI_BAD_USAGE, "--timeout: expected 1 to 86400 seconds, got \"%s\"", optarg);
    }
    return optind < argc ? cli_fail(CLI_BAD_USAGE, "expected no argument, and got \"%s\"", argv[optind])
                         : CLI_OK;
}

/* To the file, or with none to standard output. It deletes the document. */
static int write_json(cJSON *document, const cJSON *drift, const char *path) {
    if (drift)
        cJSON_AddItemToObject(document, "drift", cJSON_Duplicate(drift, true));
    char *text = cJSON_Print(document), *whole = NULL;
    int status = CLI_OK;
    if (!text || asprintf(&whole, "%s\n", text) < 0)
        status = cli_fail(CLI_FAILED, "out of memory");
    else if (!path)
        fputs(whole, stdout);
    else if (tgh_replace_file(path, whole) != TG_OK)
        status = cli_fail(CLI_FAILED, "%s", tg_last_error());
    free(whole);
    cJSON_free(text);
    cJSON_Delete(document);
    return status;
}

static int deliver(const doctor_report *report, const options *given, const cJSON *locked) {
    cJSON *found = doctor_lock(report), *drift = locked ? doctor_drift(locked, found) : NULL;
    int status =
        doctor_count(report, DOCTOR_FAILED) > 0 || cJSON_GetArraySize(drift) > 0 ? CLI_FAILED : CLI_OK;
    if (given->json)
        status |= write_json(doctor_json(report, false), drift, NULL);
    else
        doctor_print(report);
    if (drift && !given->json)
        doctor_print_drift(drift, given->verify);
    if (given->bundle)
        status |= write_json(doctor_json(report, true), drift, given->bundle);
    if (given->lock)
        status |= write_json(doctor_lock(report), NULL, given->lock);
    cJSON_Delete(drift);
    cJSON_Delete(found);
    return status;
}

static int run(int argc, char **argv) {
    options given = {0};
    if (parse_options(argc, argv, &given) != CLI_OK)
        return CLI_BAD_USAGE;
    cJSON *locked = NULL;
    doctor_report *report = tgh_share(sizeof *report);
    if (!report)
        return cli_fail(CLI_FAILED, "%s", tg_last_error());
    bool examined = (!given.verify || doctor_read_lock(given.verify, &locked) == TG_OK) &&
                    doctor_examine(report, (unsigned)given.seconds, given.workload) == TG_OK;
    int status = examined ? deliver(report, &given, locked) : cli_fail(CLI_FAILED, "%s", tg_last_error());
    cJSON_Delete(locked);
    tgh_unshare(report, sizeof *report);
    return status;
}

const cli_command cli_doctor = {
    .name = "doctor",
    .arguments = "[--json] [--workload] [--bundle FILE] [--lock FILE] [--verify FILE] [--timeout SECONDS]",
    .summary = "Prove what this machine's GPUs, driver and libraries can do",
    .options = "  --json             print the report as JSON\n"
               "  --workload         then run one iteration of PPO on a large network\n"
               "  --bundle FILE      write versions, results and logs, for a bug report\n"
               "  --lock FILE        record the stack's versions\n"
               "  --verify FILE      report drift from such a record\n"
               "  --timeout SECONDS  the limit for each probe; by default all of them end within 15 s\n",
    .run = run,
};
