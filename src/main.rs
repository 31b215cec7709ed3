fn main() -> std::process::ExitCode {
    kedge::run()
}
