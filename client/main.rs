//! Launches `agent-review`.

fn main() -> std::process::ExitCode {
    cli::main()
}
