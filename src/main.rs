fn main() -> std::process::ExitCode {
    scope::main()
}
