#include "harness/run/tally.h"
#include "base/files.h"
#include "base/system/machine.h"
#include "harness/cases/format.h"

#include "base/text.h"
#include "harness/cases/call.h"

enum { REPORT_SIZE = 4 * TGH_LINE_SIZE };

static const char *const outcome_names[TGH_OUTCOMES] = {"passed", "FAILED", "declined", "skipped"};

/* One write, so that the workers' reports do not interleave. */
static void print_whole(FILE *to, const char *text) {
    char whole[REPORT_SIZE + 8];
    tgi_format(whole, sizeof whole, "%s%s", tgi_is_terminal(fileno(to)) ? "\r\033[K" : "", text);
    fflush(to);
    tgi_write_all(fileno(to), whole, strlen(whole));
}

void tgh_print_progress(FILE *to, size_t done, size_t all) {
    char text[64];
    tgi_format(text, sizeof text, "%zu of %zu", done, all);
    if (to && tgi_is_terminal(fileno(to)))
        print_whole(to, text);
}

static void write_command(tgi_writer *text, const tg_impl *impl, const tgh_case *item, const char *on_cpu) {
    tgh_line line = item ? tgh_format(item) : (tgh_line){""};
    tgi_write(text, "tilegym check %s --backend %s%s%s\n", item ? line.text : impl->op, impl->backend,
              on_cpu ? " --on-cpu " : "", on_cpu ? on_cpu : "");
}

static void print_report(FILE *to, const char *title, const tg_impl *impl, const tgh_case *item,
                         const char *on_cpu, const char *why) {
    char text[REPORT_SIZE] = "";
    tgi_write(TGI_END_OF(text), "%s: ", title);
    write_command(TGI_END_OF(text), impl, item, on_cpu);
    while (*why) {
        size_t length = strcspn(why, "\n");
        tgi_write(TGI_END_OF(text), "    %.*s\n", (int)length, why);
        why += length + (why[length] == '\n');
    }
    print_whole(to, text);
}

void tgh_print_failure(FILE *to, const char *title, const tg_impl *impl, const tgh_failure *failure) {
    print_report(to, title, impl, &failure->item, tgh_failed_on_cpu(failure), failure->why);
}

void tgh_record(const tgh_check *check, tgh_tally *tally, const tgh_case *item, const char *arch,
                tgh_outcome outcome, const char *why) {
    int earlier = tally->score->count[outcome]++;
    const char *on_cpu = tally->is_on_cpu ? arch : NULL, *compiled_for = tally->is_on_cpu ? NULL : arch;
    if (outcome == TGH_FAILED && earlier == 0 && item && !compiled_for) {
        tgi_write(TGI_END_OF(tally->score->first_failure.on_cpu), "%s", on_cpu ? on_cpu : "");
        tally->score->first_failure.item = *item;
        snprintf(tally->score->first_failure.why, sizeof tally->score->first_failure.why, "%s", why);
    }
    if (outcome == TGH_SKIPPED && !atomic_exchange(&tally->score->has_reason, true))
        snprintf(tally->score->reason, sizeof tally->score->reason, "%.*s", (int)strcspn(why, "\n"), why);
    bool explains = check->verbose || (outcome == TGH_DECLINED && check->is_by_hand && check->backends);
    if (explains || (outcome == TGH_FAILED && earlier < TGH_MAX_FAILURES)) {
        char title[64];
        snprintf(title, sizeof title, "%s%s%s", outcome_names[outcome], compiled_for ? " for " : "",
                 compiled_for ? compiled_for : "");
        print_report(check->failures, title, tally->impl, item, on_cpu, outcome == TGH_PASSED ? "" : why);
    }
    if (outcome == TGH_PASSED && !tgh_traits_of(item).is_empty)
        tally->score->exercised++;
}

void tgh_note_shares(tgh_tally *tally, const tgh_case *item, const char *arch, tgi_shares shares) {
    if (shares.worst > tally->worst.share)
        tally->worst = (tgh_closest){shares.worst, item, arch};
    if (shares.rms > tally->rms.share)
        tally->rms = (tgh_closest){shares.rms, item, arch};
}

static void print_closest(FILE *to, const tgh_tally *tally, const char *bound, const tgh_closest *closest) {
    char command[2 * TGH_LINE_SIZE] = "";
    if (closest->item)
        write_command(TGI_END_OF(command), tally->impl, closest->item, closest->on_cpu);
    fprintf(to, "    %-5s %.2f%s%s", bound, closest->share, closest->item ? "  " : "\n", command);
}

static void print_tally(FILE *to, const tgh_tally *tally) {
    char backend[80];
    tgi_format(backend, sizeof backend, "%s%s", tally->impl->backend, tally->is_on_cpu ? " on cpu" : "");
    fprintf(to, "%-22s %-11s", tally->op->name, backend);
    const char *separator = " ";
    for (int outcome = 0; outcome < TGH_OUTCOMES; outcome++) {
        if (tally->score->count[outcome] || (outcome == TGH_PASSED && !tally->score->count[TGH_SKIPPED])) {
            fprintf(to, "%s%d %s", separator, tally->score->count[outcome], outcome_names[outcome]);
            separator = ", ";
        }
    }
    if (tally->score->has_reason)
        fprintf(to, " (%s)", tally->score->reason);
    if (tally->score->left_out)
        fprintf(to, ", %d not tried after that", tally->score->left_out);
    if (tally->score->compiled)
        fprintf(to, ", %d kernel%s compiled", tally->score->compiled, tally->score->compiled == 1 ? "" : "s");
    fputc('\n', to);
}

/* A GPU backend with kernels of its own has no plan that the CPU can run. */
static bool is_unasked(const tgh_check *check, const tgh_tally *tally) {
    return tally->is_on_cpu && !check->on_cpu && !tally->score->count[TGH_PASSED] &&
           !tally->score->count[TGH_FAILED] && !tally->score->count[TGH_SKIPPED];
}

/* A skip excuses a backend, unless it was asked for by name. Cases given by hand may suit only some. */
static bool ran_nothing(const tgh_check *check, const tgh_tally *tally) {
    if (tally->score->count[TGH_FAILED] || tally->score->exercised || tally->score->compiled)
        return false;
    if (tally->is_on_cpu)
        return check->on_cpu && check->needs_every_backend && !tally->score->count[TGH_PASSED];
    if (tally->score->count[TGH_SKIPPED])
        return check->needs_every_backend;
    return check->is_by_hand ? check->needs_every_backend && !tally->score->count[TGH_PASSED]
                             : !tally->score->accepted;
}

tg_test_outcome tgh_conclude(const tgh_check *check, tgh_tally *tallies, size_t count) {
    int total[TGH_OUTCOMES] = {0}, compiled = 0, exercised = 0;
    const char *reason = "no backend that was asked takes these cases";
    for (tgh_tally *tally = tallies; tally < tallies + count; tally++)
        if (ran_nothing(check, tally))
            tgh_record(check, tally, NULL, NULL, TGH_FAILED, "the backend ran no case");
    if (check->summary)
        print_whole(check->summary, "");
    for (const tgh_tally *tally = tallies; tally < tallies + count; tally++) {
        for (int outcome = 0; outcome < TGH_OUTCOMES; outcome++)
            total[outcome] += tally->score->count[outcome];
        compiled += tally->score->compiled;
        exercised += tally->score->exercised;
        reason = tally->score->has_reason ? tally->score->reason : reason;
        if (check->summary && !is_unasked(check, tally))
            print_tally(check->summary, tally);
        if (check->summary && check->margins && tally->score->exercised) {
            print_closest(check->summary, tally, "worst", &tally->worst);
            print_closest(check->summary, tally, "rms", &tally->rms);
        }
    }
    bool did_something = check->parts == TG_TEST_COMPILE            ? compiled
                         : total[TGH_SKIPPED] && !check->is_by_hand ? exercised
                                                                    : total[TGH_PASSED];
    if (!did_something && !total[TGH_FAILED]) {
        tg_fail(TG_ERR_UNSUPPORTED, "nothing ran: %s", reason);
        return TG_TEST_SKIPPED;
    }
    tg_fail(TG_ERR_RUNTIME, "%d passed, %d failed, %d declined, %d skipped", total[TGH_PASSED],
            total[TGH_FAILED], total[TGH_DECLINED], total[TGH_SKIPPED]);
    return total[TGH_FAILED] ? TG_TEST_FAILED : TG_TEST_PASSED;
}
