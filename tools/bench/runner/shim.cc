#include "shim.h"

#include <benchmark/benchmark.h>
#include <sstream>

namespace {

class Relay : public benchmark::BenchmarkReporter {
  public:
    explicit Relay(const shim_listener &listener)
        : listener_(listener),
          display_(listener.uses_stock_display ? benchmark::CreateDefaultDisplayReporter() : nullptr) {}

    bool ReportContext(const Context &context) override {
        std::ostringstream text;
        benchmark::JSONReporter json;
        json.SetOutputStream(&text);
        json.ReportContext(context);
        json.Finalize();
        listener_.on_start(text.str().c_str());
        return !display_ || display_->ReportContext(context);
    }

    void ReportRuns(const std::vector<Run> &reported) override {
        std::vector<Run> runs = reported;
        for (Run &run : runs) {
            run.run_name.iterations.clear(); // names stay as they were registered
            run.run_name.time_type.clear();
            run.cpu_accumulated_time = run.real_accumulated_time; // the loop itself does nothing
        }
        std::ostringstream text;
        benchmark::JSONReporter json;
        json.SetOutputStream(&text);
        text << '[';
        json.ReportRuns(runs);
        text << ']';
        listener_.on_runs(text.str().c_str());
        if (display_)
            display_->ReportRuns(runs);
    }

  private:
    const shim_listener &listener_;
    benchmark::BenchmarkReporter *display_;
};

} // namespace

void shim_initialize(int *argc, char **argv, void (*usage)(void)) {
    benchmark::SetDefaultTimeUnit(benchmark::kMicrosecond);
    benchmark::Initialize(argc, argv, usage);
}

void shim_print_flags(void) { benchmark::PrintDefaultHelp(); }

const char *shim_filter(void) {
    static const std::string filter = benchmark::GetBenchmarkFilter();
    return filter.c_str();
}

void shim_register(const char *name, shim_measurement (*measure)(void *entry), void *entry) {
    auto body = [=](benchmark::State &state) {
        shim_measurement measured = measure(entry);
        if (measured.error)
            return state.SkipWithError(measured.error);
        while (state.KeepRunning())
            state.SetIterationTime(measured.seconds_per_call);
    };
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library's registry owns it
    benchmark::RegisterBenchmark(name, body)
        ->Iterations(1)
        ->UseManualTime()
        ->ReportAggregatesOnly(false); // the samples are in the repetitions
}

void shim_run(const shim_listener *listener) {
    Relay relay(*listener);
    benchmark::RunSpecifiedBenchmarks(&relay, ".");
    benchmark::Shutdown();
}
