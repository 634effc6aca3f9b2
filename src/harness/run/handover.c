#include "harness/run/handover.h"

#include "base/text.h"
#include "harness/run/place.h"

/* The bytes are a header, and then an array for each of `parts`. */
typedef struct header {
    tgh_agenda agenda;
    tgh_check check;
    char backends[256];
    int failures, summary; /* descriptors: 1, 2, or 0 for none */
    size_t case_count;
} header;

typedef struct tally_links {
    tgh_place place;
    ptrdiff_t first, end;
} tally_links;

typedef struct job_links {
    ptrdiff_t tally, item; /* the latter is -1 for none */
    char arch[TGH_ARCH_SIZE];
} job_links;

typedef struct parts {
    tgh_case *cases;
    tgh_tally *tallies;
    tally_links *tally_links;
    tgh_job *jobs;
    job_links *job_links;
} parts;

static parts parts_after(header *head) {
    parts all = {.cases = (tgh_case *)(head + 1)};
    all.tallies = (tgh_tally *)(all.cases + head->case_count);
    all.tally_links = (tally_links *)(all.tallies + head->agenda.tally_count);
    all.jobs = (tgh_job *)(all.tally_links + head->agenda.tally_count);
    all.job_links = (job_links *)(all.jobs + head->agenda.job_count);
    return all;
}

static void write_parts(const tgh_agenda *agenda, const tgh_case *cases, header *head) {
    parts all = parts_after(head);
    memcpy(all.cases, cases, head->case_count * sizeof *cases);
    for (size_t i = 0; i < agenda->tally_count; i++) {
        const tgh_tally *tally = &agenda->tallies[i];
        all.tallies[i] = *tally;
        all.tally_links[i] =
            (tally_links){tgh_place_of(tally->impl), tally->first - cases, tally->end - cases};
    }
    for (size_t i = 0; i < agenda->job_count; i++) {
        const tgh_job *job = &agenda->jobs[i];
        all.jobs[i] = *job;
        all.job_links[i] = (job_links){job->tally - agenda->tallies, job->item ? job->item - cases : -1, ""};
        tgi_write(TGI_END_OF(all.job_links[i].arch), "%s", job->arch ? job->arch : "");
    }
}

/* There is a job, and so a tally. The tallies' cases are runs of one array, in order. */
size_t tgh_pack_agenda(const void *context, char *to) {
    const tgh_agenda *agenda = context;
    const tgh_check *check = agenda->check;
    const tgh_case *cases = agenda->tallies[0].first;
    header head = {*agenda,
                   *check,
                   "",
                   fileno(check->failures),
                   check->summary ? fileno(check->summary) : 0,
                   (size_t)(agenda->tallies[agenda->tally_count - 1].end - cases)};
    tgi_write(TGI_END_OF(head.backends), "%s", check->backends ? check->backends : "");
    if (to)
        write_parts(agenda, cases, memcpy(to, &head, sizeof head));
    return sizeof head + head.case_count * sizeof *cases +
           agenda->tally_count * (sizeof(tgh_tally) + sizeof(tally_links)) +
           agenda->job_count * (sizeof(tgh_job) + sizeof(job_links));
}

static FILE *stream_of(int descriptor) { return descriptor == 0 ? NULL : descriptor == 1 ? stdout : stderr; }

static bool link_tally(const parts *all, size_t index) {
    tgh_tally *tally = &all->tallies[index];
    tally_links links = all->tally_links[index];
    tally->op = tg_op_at(links.place.op);
    tally->impl = tally->op ? tgh_impl_in(links.place) : NULL;
    tally->first = all->cases + links.first;
    tally->end = all->cases + links.end;
    for (ptrdiff_t i = links.first; i < links.end; i++)
        all->cases[i].op = tally->op;
    return tally->impl;
}

void *tgh_unpack_agenda(char *from) {
    header *head = (header *)from;
    parts all = parts_after(head);
    head->check.backends = head->check.backends ? head->backends : NULL;
    head->check.failures = stream_of(head->failures);
    head->check.summary = stream_of(head->summary);
    head->check.on_cpu = head->check.compiles_for = NULL; /* they only served to list the jobs */
    head->agenda.check = &head->check;
    head->agenda.tallies = all.tallies;
    head->agenda.jobs = all.jobs;
    for (size_t i = 0; i < head->agenda.tally_count; i++)
        if (!link_tally(&all, i))
            return NULL;
    for (size_t i = 0; i < head->agenda.job_count; i++) {
        const job_links *links = &all.job_links[i];
        all.jobs[i].tally = &all.tallies[links->tally];
        all.jobs[i].item = links->item < 0 ? NULL : &all.cases[links->item];
        all.jobs[i].arch = *links->arch ? links->arch : NULL;
    }
    return &head->agenda;
}
