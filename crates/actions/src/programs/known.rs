//! The table of well-known programs: their subcommands, their options and the synonyms of both.
//!
//! [`options`](super::options) explains how options are written. An option that is missing here
//! does little harm: the word after it may then be either its value or an operand.

/// What is known of a program, or of one of its subcommands.
pub(super) struct Program {
    pub(super) options: &'static str,
    /// It is set if the first operand is a subcommand, and lists those that have synonyms.
    pub(super) subcommands: Option<&'static str>,
    /// Whether its options may also follow a subcommand.
    pub(super) shares_options: bool,
}

impl Program {
    pub(super) fn with(options: &'static str) -> Self {
        Self { options, subcommands: None, shares_options: false }
    }

    fn subcommands(self, synonyms: &'static str) -> Self {
        Self { subcommands: Some(synonyms), ..self }
    }

    fn shared(self) -> Self {
        Self { shares_options: true, ..self }
    }
}

#[rustfmt::skip]
pub(super) fn find(name: &str) -> Option<Program> {
    let with = Program::with;
    Some(match name {
        "git" => with("-C=dir -c= --git-dir= --work-tree= --namespace= --config-env= --exec-path? \
            -P|--no-pager -p|--paginate --bare --no-optional-locks --no-replace-objects \
            --literal-pathspecs --no-lazy-fetch --no-advice").subcommands("add|stage"),
        "git add" => with("-A|--all -u|--update -f|--force -p|--patch -n|--dry-run -v|--verbose \
            -i|--interactive -N|--intent-to-add --chmod= --pathspec-from-file="),
        "git branch" => with("-d|--delete -D -f|--force -m|--move -M -c|--copy -a|--all -r|--remotes \
            -l|--list -v|--verbose -u|--set-upstream-to= --sort= --format= --show-current"),
        "git clean" => with("-f|--force -d -x -X -n|--dry-run -q|--quiet -i|--interactive -e|--exclude="),
        "git clone" => with("-b|--branch= -o|--origin= -c|--config= --depth= --filter= -q|--quiet --bare"),
        "git commit" => with("-m|--message= -F|--file= -a|--all -n|--no-verify -s|--signoff --amend \
            -q|--quiet -v|--verbose -e|--edit --no-edit -p|--patch -o|--only -i|--include \
            -C|--reuse-message= -c|--reedit-message= -t|--template= -S|--gpg-sign? --no-gpg-sign \
            -u|--untracked-files? --trailer= --author= --date= --fixup= --squash= --cleanup= \
            --allow-empty --allow-empty-message --dry-run --pathspec-from-file="),
        "git config" => with("-f|--file= -l|--list --global --local --system --worktree --get --add \
            --unset --type= --default="),
        "git diff" | "git log" | "git show" => with("-n|--max-count= -S= -G= -L= -U|--unified? -M? -C? \
            -p|--patch --cached|--staged --grep= --author= --since|--after= --until|--before= \
            --stat --oneline --name-only --name-status --all --graph"),
        "git fetch" => with("-f|--force -p|--prune -t|--tags -q|--quiet --all --depth= -j|--jobs="),
        "git merge" => with("-m= -F|--file= -s|--strategy= -X|--strategy-option= --no-ff --ff-only \
            --squash --no-edit --no-verify --abort --continue"),
        "git pull" => with("-r|--rebase? -f|--force -q|--quiet --ff-only --no-rebase --autostash \
            -s|--strategy= -X|--strategy-option="),
        "git push" => with("-f|--force -u|--set-upstream -d|--delete -n|--dry-run -q|--quiet \
            -v|--verbose -o|--push-option= --force-with-lease? --force-if-includes --no-verify \
            --all|--branches --tags --follow-tags --mirror --prune --atomic --repo= --receive-pack="),
        "git reset" => with("--hard --soft --mixed --merge --keep -q|--quiet -p|--patch"),
        "git stash" => with("-m|--message= -u|--include-untracked -a|--all -k|--keep-index \
            -q|--quiet -p|--patch").subcommands("").shared(),
        "git switch" => with("-c|--create= -C|--force-create= -f|--force|--discard-changes -d|--detach"),
        "git tag" => with("-a|--annotate -d|--delete -f|--force -l|--list -s|--sign -m|--message= \
            -F|--file= --sort="),
        "git bisect" | "git submodule" => with("-q|--quiet").subcommands(""),
        "git worktree" => with("-f|--force -b= -B= -d|--detach").subcommands("").shared(),

        "gh" => with("-R|--repo= --hostname= -q|--jq= --json=").subcommands("").shared(),
        "gh pr" | "gh issue" | "gh release" | "gh repo" => with("-R|--repo=").subcommands("create|new list|ls"),
        "gh pr create" | "gh pr edit" | "gh pr comment" | "gh issue create" | "gh issue edit"
        | "gh issue comment" => with("-t|--title= -b|--body= -F|--body-file= -B|--base= -H|--head= \
            -l|--label= -a|--assignee= -r|--reviewer= -m|--milestone= -d|--draft -f|--fill -w|--web"),
        "gh pr merge" => with("-s|--squash -m|--merge -r|--rebase -d|--delete-branch --admin --auto \
            -t|--subject= -b|--body= -F|--body-file="),
        "gh api" => with("-X|--method= -f|--raw-field= -F|--field= -H|--header= --input= \
            -t|--template= --paginate"),

        "npm" => with("-C|--prefix= -w|--workspace= --workspaces -g|--global --registry= --cache= \
            --loglevel= --userconfig= --tag= -s|--silent -y|--yes -f|--force -D|--save-dev \
            -E|--save-exact --no-save --if-present")
            .subcommands("install|i|add uninstall|remove|rm|un|r run|run-script test|t exec|x \
                update|up|upgrade ci|clean-install ls|list view|info|show").shared(),
        "pnpm" => with("-F|--filter= --filter-prod= -C|--dir=dir -r|--recursive -w|--workspace-root \
            -g|--global -s|--silent --reporter= --registry= --loglevel= --workspace-concurrency= \
            --parallel --stream --if-present -D|--save-dev -E|--save-exact --frozen-lockfile")
            .subcommands("install|i remove|rm|uninstall|un run|run-script test|t update|up|upgrade \
                list|ls").shared(),
        "yarn" => with("--cwd=dir --registry= -s|--silent -D|--dev -E|--exact --frozen-lockfile \
            --immutable").subcommands("").shared(),
        "bun" => with("--cwd=dir -F|--filter= -c|--config? -b|--bun -g|--global -d|-D|--dev --silent \
            --watch --hot -e|--eval=").subcommands("install|i add|a remove|rm").shared(),

        "cargo" => with("-C=dir -Z= --config= --color= --manifest-path= -q|--quiet -v|--verbose \
            --locked --offline --frozen -p|--package= -F|--features= -j|--jobs= -r|--release \
            --workspace --all --all-features --all-targets --no-default-features --lib --bin= \
            --test= --example= --bench= --exclude= --target= --target-dir= --profile=")
            .subcommands("build|b check|c doc|d run|r test|t remove|rm").shared(),
        "go" => with("-C=dir -run= -skip= -bench= -count= -timeout= -tags= -o= -p= -parallel= \
            -ldflags= -gcflags= -coverprofile= -v -x -race -short -cover -json").subcommands("").shared(),
        "pip" => with("--python= --proxy= --cache-dir= --log= -q|--quiet -v|--verbose --isolated \
            --no-cache-dir --disable-pip-version-check -r|--requirement= -e|--editable= \
            -c|--constraint= -i|--index-url= -t|--target= -U|--upgrade --user -y|--yes")
            .subcommands("").shared(),
        "uv" => with("--directory=dir --project= --cache-dir= --config-file= --color= -p|--python= \
            -q|--quiet -v|--verbose -n|--no-cache --offline --no-config --native-tls --frozen \
            --locked --package= --extra= --group= -U|--upgrade -P|--upgrade-package= --dev")
            .subcommands("").shared(),
        "uv tool" | "uv pip" | "pipx" | "pipenv" | "bundle" | "pdm" | "hatch" | "conda" | "rustup"
        | "direnv" | "pixi" => with("").subcommands(""),
        "poetry" => with("-C|--directory=dir -P|--project= -q|--quiet -v|--verbose -n|--no-interaction")
            .subcommands("").shared(),
        "mise" => with("-C|--cd=dir -E|--env= -j|--jobs= -q|--quiet -v|--verbose -y|--yes")
            .subcommands("exec|x run|r install|i").shared(),
        "make" => with("-C|--directory=dir -f|--file|--makefile= -I|--include-dir= -o= -W= \
            -n|--dry-run|--just-print -B|--always-make -k|--keep-going -s|--silent --no-print-directory"),

        "docker" | "podman" => with("-H|--host= -c|--context= -l|--log-level= --config= -D|--debug \
            --tls --tlsverify --tlscacert= --tlscert= --tlskey=").subcommands(""),
        "docker compose" | "docker-compose" | "podman compose" => with("-f|--file= -p|--project-name= \
            --profile= --env-file= --project-directory= --ansi= --progress= --parallel= --dry-run")
            .subcommands(""),
        "docker compose down" | "docker-compose down" => with("-v|--volumes --remove-orphans --rmi= \
            -t|--timeout="),
        "docker compose up" | "docker-compose up" => with("-d|--detach --build --wait --scale="),
        "docker rm" | "docker rmi" => with("-f|--force -v|--volumes"),
        "docker system" | "docker volume" | "docker image" | "docker container" =>
            with("-a|--all -f|--force").subcommands("rm|remove ls|list").shared(),
        "docker run" | "docker exec" => with("-e|--env= -v|--volume= -p|--publish= -w|--workdir= \
            -u|--user= --name= --network= --entrypoint= --platform= -d|--detach -i|--interactive \
            -t|--tty --rm --privileged"),
        "kubectl" => with("-n|--namespace= --context= --cluster= --kubeconfig= --user= --as= \
            -s|--server= --token= --request-timeout= -v= -o|--output= -l|--selector= \
            -A|--all-namespaces").subcommands("").shared(),
        "kubectl apply" | "kubectl create" | "kubectl delete" | "kubectl replace" =>
            with("-f|--filename= -k|--kustomize= -R|--recursive --all --force --dry-run?"),
        "helm" => with("-n|--namespace= --kube-context= --kubeconfig= --debug -f|--values= --set= \
            --version=").subcommands("uninstall|delete|del|un list|ls").shared(),
        "terraform" | "tofu" => with("-chdir=dir -var= -var-file= -target= -out= -auto-approve \
            -destroy -no-color").subcommands("").shared(),
        "heeded" => with("--home= --project= --token-file= --url= --json").subcommands("").shared(),
        _ => return None,
    })
}

/// Whether a program's long options have one dash, so that `-race` is not `-r -a -c -e`.
#[rustfmt::skip]
pub(super) fn has_long_options(program: &str) -> bool {
    matches!(
        program,
        "go" | "gofmt" | "goimports" | "gofumpt" | "java" | "javac" | "terraform" | "tofu" | "packer"
        | "gcc" | "g++" | "clang" | "clang++" | "cc" | "ffmpeg" | "ffprobe" | "openssl" | "xcodebuild"
        | "swift" | "sqlite3" | "test" | "[" | "[[" | "pwsh" | "powershell"
    )
}

/// Whether its operands are a list of goals or paths, of which a rule may name any.
#[rustfmt::skip]
pub(super) fn takes_a_list(command: &str) -> bool {
    matches!(
        command,
        "make" | "mvn" | "mvnw" | "gradle" | "gradlew" | "rake" | "rm" | "git add" | "git checkout"
        | "git restore"
    )
}

/// Whether a command only prints settings for the shell, as in `eval "$(ssh-agent -s)"`.
pub(super) fn prints_settings(program: &str, first_argument: &str) -> bool {
    matches!(
        (program, first_argument),
        ("ssh-agent", "" | "-s")
            | ("brew", "shellenv")
            | ("direnv", "export" | "hook")
            | ("mise", "activate" | "env")
            | ("fnm" | "opam", "env")
            | ("pyenv" | "rbenv" | "nodenv", "init")
            | ("conda", "shell.bash" | "shell.zsh")
    )
}

/// The name under which the tables know a program: `python` for `python3.12`.
pub(super) fn usual_name(name: &str) -> &str {
    match name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.') {
        versioned @ ("python" | "pip") => versioned,
        _ => match name {
            "gsed" | "gawk" | "gmake" | "gtimeout" | "gfind" => &name[1..],
            "egrep" | "fgrep" => "grep",
            "yarnpkg" => "yarn",
            _ => name,
        },
    }
}

/// The other names of a program.
pub(super) fn other_names(name: &str) -> Vec<String> {
    let usual = usual_name(name);
    let numbered = match usual {
        "python" => "python3",
        "pip" => "pip3",
        _ => name,
    };
    [usual, numbered].into_iter().filter(|other| *other != name).map(str::to_owned).collect()
}

/// The options that one option is short for.
pub(super) fn implied_by_option(command: &str, flag: &str) -> &'static [&'static str] {
    match (command, flag) {
        ("git branch", "-D") => &["-d", "--delete", "-f", "--force"],
        ("git branch", "-M") => &["-m", "--move", "-f", "--force"],
        _ => &[],
    }
}

/// What an operand also says. The refspec `+HEAD:main` forces a push to `main`.
pub(super) fn implied_by_operand(command: &str, operand: &str) -> Vec<String> {
    if command != "git push" || operand.contains(['@', '\\']) || operand.contains("://") {
        return Vec::new();
    }
    let mut implied = Vec::new();
    if operand.starts_with('+') {
        implied.extend(["-f", "--force"]);
    } else if operand.len() > 1 && operand.starts_with(':') {
        implied.extend(["-d", "--delete"]);
    }
    let destination = operand.trim_start_matches('+').rsplit(':').next().unwrap_or(operand);
    let branch = destination.strip_prefix("refs/heads/").unwrap_or(destination);
    if branch != operand && !branch.is_empty() {
        implied.push(branch);
    }
    implied.into_iter().map(str::to_owned).collect()
}
