//! Launches `agent-reviewd`.

fn main() -> std::process::ExitCode {
    server::main()
}
