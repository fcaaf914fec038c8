//! The table of programs that run other commands on this machine.
//!
//! Each row must list every option that takes a value, or that value is taken for the command.
//! [`options`](super::options) explains how they are written. `find` has [a file](super::find) of
//! its own, since its arguments are an expression.

/// What a wrapper does with the words after its own.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Runs {
    /// Runs them as a command, after any `NAME=value`.
    Command,
    /// Runs them as a command whose program may have a version: `prettier@3`.
    Package,
    /// Runs them as a command, if it is given `-m`.
    Module,
    /// Runs the words after `--` as a command.
    AfterSeparator,
    /// Runs them as a command, with more words from its input.
    WithInput,
    /// Joins them, and gives them to a shell.
    Text,
    /// It is a shell: it runs the text after `-c`, or a script, or its input.
    Shell,
    /// It is PowerShell.
    PowerShell,
    /// Runs only the value of its script option.
    Nothing,
}

pub(super) struct Wrapper {
    pub(super) runs: Runs,
    pub(super) options: &'static str,
    /// How many operands are its own, like the duration of `timeout`.
    pub(super) own_operands: usize,
    /// The options with which it runs nothing.
    pub(super) unless: &'static str,
    /// The option whose value it gives to a shell.
    pub(super) script_option: &'static str,
}

impl Wrapper {
    fn new(runs: Runs, options: &'static str) -> Self {
        Self { runs, options, own_operands: 0, unless: "", script_option: "" }
    }

    fn after_one_operand(self) -> Self {
        Self { own_operands: 1, ..self }
    }

    fn unless(self, unless: &'static str) -> Self {
        Self { unless, ..self }
    }

    fn script(self, script_option: &'static str) -> Self {
        Self { script_option, ..self }
    }
}

#[rustfmt::skip]
pub(super) fn find(name: &str) -> Option<Wrapper> {
    let command = |options| Wrapper::new(Runs::Command, options);
    let package = |options| Wrapper::new(Runs::Package, options);
    Some(match name {
        "builtin" | "nohup" | "setsid" | "unbuffer" | "chronic" | "coproc" | "noglob" | "busybox"
        | "cross-env" | "bundle exec" | "poetry run" | "pipenv run" | "pdm run" | "hatch run"
        | "yarn exec" | "git bisect run" => command(""),
        "command" => command("-p -v -V").unless("-v -V"),
        "exec" => command("-a= -c -l"),
        "env" => command("-i|--ignore-environment -u|--unset= -C|--chdir=dir -S|--split-string= -P= \
            -0|--null -v").script("-S"),
        "sudo" => command("-u|--user= -g|--group= -h|--host= -p|--prompt= -C|--close-from= \
            -D|--chdir=dir -R|--chroot= -T|--command-timeout= -U|--other-user= -r|--role= -t|--type= \
            -E|--preserve-env? -H -n -S -i -s -k -b -l|--list -v|--validate -e|--edit").unless("-l -v -e"),
        "doas" => command("-u= -C= -a= -n -s").unless("-C"),
        "time" => command("-f|--format= -o|--output= -p -v -l -a"),
        "timeout" => command("-s|--signal= -k|--kill-after= --foreground --preserve-status -v")
            .after_one_operand(),
        "nice" => command("-n|--adjustment="),
        "ionice" => command("-c|--class= -n|--classdata= -p|--pid=").unless("-p"),
        "taskset" => command("-c|--cpu-list -p|--pid").after_one_operand().unless("-p"),
        "stdbuf" => command("-i|--input= -o|--output= -e|--error="),
        "caffeinate" => command("-t= -w= -d -i -s -u"),
        "strace" => command("-e= -o= -p= -s= -u= -E= -P= -f -c"),
        "xvfb-run" => command("-s|--server-args= -n|--server-num= -e|--error-file= -f|--auth-file= -a"),
        "flock" => command("-w|--timeout= -E|--conflict-exit-code= -c|--command= -n -x -s")
            .after_one_operand().script("-c"),
        "rustup run" | "direnv exec" => command("--install").after_one_operand(),
        "conda run" => command("-n|--name= -p|--prefix= --cwd=dir"),
        "pixi run" => command("-e|--environment= --manifest-path="),
        "go tool" => command("-modfile= -n").unless("-n"),
        "pnpm exec" => command("--resume-from= -c|--shell-mode"),
        "uv run" => command("--with|-w= --with-editable= --with-requirements= --only-group= \
            --no-group= --no-extra= --env-file= --index= --default-index= -i|--index-url= \
            --extra-index-url= -f|--find-links= --exclude-newer= --resolution= --prerelease= \
            --python-platform= --link-mode= --refresh-package= --reinstall-package= -m|--module \
            -s|--script --no-sync --no-project --isolated --all-extras --all-groups --no-dev"),
        "npx" | "npm exec" => package("-p|--package= -c|--call= -w|--workspace= --prefix= --registry= \
            --cache= -y|--yes --no --no-install -q|--quiet").script("-c"),
        "bunx" | "bun x" | "pnpx" | "pnpm dlx" | "yarn dlx" => package("-p|--package= --allow-build= \
            --bun -q|--quiet"),
        "uvx" | "uv tool run" => package("--from= --with|-w= --with-editable= --with-requirements= \
            -p|--python= -c|--constraints= --index= --default-index= -i|--index-url= --env-file= \
            --directory=dir --project= --exclude-newer= --isolated -q|--quiet"),
        "pipx run" => package("--spec= --python= --pip-args= -i|--index-url= --no-cache"),
        "corepack" => package(""),
        "python" | "py" => Wrapper::new(Runs::Module, "-m -c= -W= -X= -u -B -I -E -O -s -S -q"),
        "mise exec" => Wrapper::new(Runs::AfterSeparator, "-c|--command=").script("-c"),
        "dotenv" => Wrapper::new(Runs::AfterSeparator, "-e= -v="),
        "xargs" => Wrapper::new(Runs::WithInput, "-I= -J= -i|--replace? -n|--max-args= -L= \
            -l|--max-lines? -P|--max-procs= -s|--max-chars= -d|--delimiter= -E= -e|--eof? -R= -S= \
            -a|--arg-file= -0|--null -r|--no-run-if-empty -t|--verbose -p -x -o"),
        "watch" => Wrapper::new(Runs::Text, "-n|--interval= -q|--equexit= -d|--differences? -x|--exec -t -g -c"),
        "git submodule foreach" => Wrapper::new(Runs::Text, "--recursive -q|--quiet"),
        "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash" => Wrapper::new(Runs::Shell, "-c -s -n -l|--login \
            -e -u -x -i -o= -O= --rcfile|--init-file= --norc --noprofile --version --help")
            .unless("-n --version --help"),
        "pwsh" | "powershell" => Wrapper::new(Runs::PowerShell, "-Command|-command|-c -File|-file|-f \
            -NoProfile -NoLogo -NonInteractive -ExecutionPolicy= -WorkingDirectory=dir"),
        "su" | "script" => Wrapper::new(Runs::Nothing, "-c|--command= -s|--shell=").script("-c"),
        "nix-shell" => Wrapper::new(Runs::Nothing, "--run|--command=").script("--run"),
        "git rebase" => Wrapper::new(Runs::Nothing, "-x|--exec= -i|--interactive --onto= -s|--strategy= \
            -X|--strategy-option= --continue --abort --skip --autosquash --autostash --root").script("-x"),
        _ => return None,
    })
}

/// Whether a program runs its command exactly once, waits for it, and exits as it does.
pub(super) fn hands_on_status(name: &str) -> bool {
    use Runs::{AfterSeparator, Command, Module, Package, Shell};
    let runs_once = |wrapper: Wrapper| {
        matches!(wrapper.runs, Command | Package | Module | AfterSeparator | Shell)
    };
    !matches!(name, "setsid" | "coproc" | "git bisect run") && find(name).is_some_and(runs_once)
}

/// A package's name without its version: `@biomejs/biome` for `@biomejs/biome@2`.
pub(super) fn without_version(package: &str) -> &str {
    let name_start = package.rfind('/').unwrap_or(0);
    let version = package[name_start..].find(['@', '=', '<', '>', '[']).filter(|at| *at > 0);
    version.map_or(package, |at| &package[..name_start + at])
}
