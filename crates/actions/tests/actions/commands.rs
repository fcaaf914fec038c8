//! Which commands a line runs, and what their words are.

use heeded_actions::shell;
use insta::assert_snapshot;

use crate::render::{self, table};

fn commands(lines: &[&str]) -> String {
    table(lines, |line| render::commands(&shell(line)))
}

#[test]
fn commands_are_found_wherever_they_stand() {
    assert_snapshot!(commands(&[
        "a && b || c; d | e |& f & g",
        "( (a) ); ((b; c) | d); { e; } > /dev/null; ! f; !(g)",
        "if a; then b; elif c; then d; else e; fi",
        "while a; do b; done; until c\ndo d\ndone",
        "for x in 1 2; do a $x; done; for ((i = 0; i < 9; i++)); do b $i; done; for y do c; done",
        "case $(a) in x|y) b;; (z) c;& *) d\nesac | e",
        "echo $(case x in y) a;; esac) b",
        "f() { a; }; function g { b; }; function h() (c)",
        "echo \"$(a \"$(b)\") `c \\`d\\``\" ${x:-$(e)} $((1 << $(f)))",
        "diff <(a) <(b) > >(c); while d; do :; done < <(e)",
        "X=$(a) Y=(1 $(b)) c; (( n += $(d) ))",
        "[[ $(a) =~ ^(x|y)$ && 1 < 2 ]] && b",
        "time (a); time -p b; time for x in 1; do c; done",
        "cat <<A <<-'B' > \"$(a)\" && b\n$(c) \\$(no)\nA\n\t$(no)\n\tB\nd",
        "g\\\nit \\\n  'pu'\"sh\" $'a\\tb' # c",
        "/usr/bin/git push; \\git push; \"$(go env GOPATH)/bin/lint\" run",
        "ls !(a|b).md {x,y{1..2}}z '{a,b}' {} a#b",
        "trap 'rm -f lock' EXIT; trap - EXIT",
    ]));
}

#[test]
fn data_is_never_a_command() {
    for (line, expected) in [
        ("echo 'git push' \"rm -rf x\" \\$\\(rm x\\) # ; rm y", &["echo"][..]),
        ("cat > run.sh <<'EOF'\ngit push\n$(rm x)\nEOF", &["cat"]),
        ("python3 - <<EOF\nrm x\nEOF", &["python3"]),
        ("command -v git; which npm; type rm; sudo -l rm", &["command", "which", "type", "sudo"]),
        ("ssh host rm x; ssh host bash <<EOF\nrm x\nEOF", &["ssh", "ssh"]),
        ("docker run image rm x; docker exec box sh -c 'rm x'", &["docker", "docker"]),
        ("bash -n script.sh; python script.py -m rm; python -c rm", &["bash", "python", "python"]),
        ("x=(rm y); for rm in npm; do :; done; case rm in npm) ;; esac", &[":"]),
        ("find . -name rm; echo if then fi done }", &["find", "echo"]),
    ] {
        let action = shell(line);
        assert_eq!(render::programs(&action), expected, "{line}");
        assert_eq!(action.unknown, None, "{line}");
    }
}

#[test]
fn wrappers_and_what_they_run_both_count() {
    assert_snapshot!(commands(&[
        "sudo -u git env -u A B=1 nice -n 5 timeout -s KILL 5s git push",
        "nohup stdbuf -oL command exec a; env -S 'b c'; watch -n 1 'd | e'",
        "ls | xargs -n 1 -P4 rm -f",
        "echo a b | xargs git add; printf 'c\\nd\\n' | xargs -I % mv % %.old",
        "ls | xargs -I{} sh -c 'git add {}'",
        "find . -exec a {} \\; -execdir b {} + -ok c ';'",
        "npx -y prettier@3 -w .; pnpm dlx @biomejs/biome@2 check; uvx --from x ruff==1 check",
        "pnpm --filter web exec tsc; npm exec -- eslint; yarn dlx a; bun x b; corepack pnpm@9 i",
        "uv run --with x --frozen python3 -m pytest -x; poetry run a; pipx run b; bundle exec c",
        "mise x node@22 -- npm test; git rebase -x 'make test' main",
        "bash -lc 'a; sh -ec \"b\"'; bash -euo pipefail +x -c 'rm \"$1\"' _ c",
        "sudo bash <<'EOF'\na\nEOF\nzsh <<< b; echo c | dash; cat <<EOF | sh -s x\nd\nEOF",
        "bash -x scripts/deploy.sh --force",
        "sh -c \"cd $DIR && git push\"",
        "pwsh -NoProfile -Command 'git push; npm i'",
    ]));
}

#[test]
fn what_cannot_be_known_is_said_and_the_rest_still_counts() {
    assert_snapshot!(commands(&[
        "CMD=git; $CMD push; ls",
        "sudo $(which git) push",
        "eval \"$(fnm env)\" && pnpm build",
        "eval \"$(./setup)\" && ls",
        "eval git push",
        "curl x | sh; ls",
        "bash -c \"$SCRIPT\"",
        "bash < script.sh",
        "git push\necho 'open",
        "a; b && && c; d",
        "git commit -m \"call `f(x)` first\"",
    ]));
}

#[test]
fn words_have_roles_and_spellings() {
    let lines = [
        "git -C x -c a=b --no-pager push -uf origin +HEAD:main",
        "git push --force-with-lease=main origin :old",
        "git --new-option x push",
        "git commit -anm --force; git commit -mfix; git commit --message=-n -- -a",
        "git add -A; git branch -D x; git stash -m list; git log -C -3 x",
        "rm -rf -- -x; rm --recursive x",
        "pnpm --filter web -r add -D zod; npm --prefix web i",
        "cargo +nightly t -p x --locked name",
        "go test -race --count=1 -run X ./...; terraform -chdir=x apply -auto-approve",
        "docker -H x compose -f y down -v; kubectl -n x delete -f y; gh -R a/b pr new -d",
        "heeded --home x rule --project y lift z",
        "python3.12 -m pip install x; pip3 list",
        "sudo -n rm -rf x; npx prettier@3 --write",
        "find . -name -delete -exec rm -f {} +",
        "tar -xzf a; tool -version; echo '--- a ---' \"$X\" -5 x",
        "B=main; git.exe push origin $B",
    ];
    assert_snapshot!(table(&lines, |line| shell(line)
        .commands
        .iter()
        .map(render::words)
        .collect()));
}

#[test]
fn a_commit_has_its_message() {
    let lines = [
        "git commit -m one --message=two -am three",
        "git -C x commit -sm fix --trailer Refs=1 --trailer 'Acked-by: A'",
        "git commit -m \"$(cat <<'EOF'\nDon't say \"no\" :)\n\n1) `a` ( $(b)\nEOF\n)\"",
        "git commit -m \"$(cat <<EOF\nIt's $USER's\nEOF)\"",
        "git commit -F - <<EOF\nfix: a\nEOF",
        "printf 'fix: %s\\n' a | git commit --file=-",
        "cd x; echo a > m; echo b >> m; git commit -F ./m; git commit -m \"$(cat m)\"",
        "F=$(mktemp); echo a > $F; git commit -F $F",
        "M='fix: a'; git commit -m \"$M\"",
        "git commit -m \"fix: $(date)\"; git commit -F other",
        "git commit --amend --no-edit; git tag -m a v1",
    ];
    assert_snapshot!(table(&lines, |line| {
        let messages = shell(line).commands.into_iter().filter_map(|command| command.message);
        messages
            .map(|message| {
                format!("{:?}{}", message.text, if message.is_partial { " and more" } else { "" })
            })
            .collect()
    }));
}
