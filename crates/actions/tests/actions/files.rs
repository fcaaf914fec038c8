//! Which files a line reads and writes, and what it puts in them.

use heeded_actions::shell;
use insta::assert_snapshot;

use crate::render::{self, table};

fn files(lines: &[&str]) -> String {
    table(lines, |line| render::files(&shell(line)))
}

#[test]
fn writes() {
    assert_snapshot!(files(&[
        "x > a 2>> b &> c >| d 2>&1 >&2 > /dev/null 3<&-",
        "echo $(x) > a; > b; touch -d now c; truncate -s 0 d; dd if=e of=f",
        "rm -rf a/ .; rm b *.log; rmdir c",
        "cp a b; cp c d/; cp e f g; cp -r h .; cp -t i j; cp -r k/. .",
        "mv a.txt b.txt; mv c d; install -m 755 e bin/; ln -s ../f",
        "git -C x rm -r a; git mv b.rs c.rs; git restore d; git checkout HEAD~ -- e",
        "curl -sSLo a url; wget -qO b url; sort -o c d",
        "find a -delete; find b -name '*.pyc' -delete; find . -mtime +3 -delete",
        "find src -name '*.js' -exec sed -i s/a/b/ {} +",
    ]));
}

#[test]
fn some_commands_only_look_as_if_they_touched_files() {
    for line in [
        "git rm --cached a; git restore --staged a; git checkout main; git checkout -b a b",
        "git mv -n a b; rm --help a; install -d a; curl -o - url; wget -O- url",
        "echo '> a' \\> b; [[ a > b ]]; (( 1 > 2 )); x 2>/dev/null | tee /dev/stderr",
        "grep -e .env -A 3; rg -g .env secret; grep -r .env .; jq --arg a b .env; wc -l .env",
        "rm -rf $DIR \"$DIR\"/* ''; cd $DIR; rm -r .; ssh host rm a",
    ] {
        assert_eq!(render::files(&shell(line)), [""; 0], "{line}");
    }
}

#[test]
fn reads() {
    assert_snapshot!(files(&[
        "cat a - b; head -n 5 c; tail -20 d; x < e; . f g; diff -U 3 h i; base64 -w 0 j",
        "grep -rnA3 word a; grep -e word b; rg -t js -f c d",
        "sed -n 1p a; awk -F: -v x=1 '{}' y=2 b; jq -r .x c; perl -ne print d",
    ]));
}

#[test]
fn added_text() {
    assert_snapshot!(files(&[
        "cat > a <<'EOF'\none $X\n\ntwo\nEOF",
        "N=1; cat <<EOF | sudo tee -a a b > /dev/null\n$N $X\n$(date)\nEOF",
        "echo -e 'a\\nb' >> a; echo 'a\\nb' > b; printf '%s=%d%%\\n' x 1 y 2 > c; tee d <<< text",
        "{ echo a; x; echo b >&2; } > a; echo b 2> b; echo c | grep -v c > c",
        "echo new > /tmp/a.js && mv /tmp/a.js src/",
        "sed -i 's/a\\/b/c\\nd/g; /x/d; s|e|(&)\\1|' a",
        "sed -i '' -e '/sat/a\\\none' -e '2i two; three' -e '$c\\four' a; sed -i.bak 3d b",
        "perl -0pi -e 's/(a)/$1 b/g; s{c}{d} if /s,x,y,/' a",
        "cd x && apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: a\n-b\n+c\n*** End Patch\nEOF",
    ]));
}

#[test]
fn paths_follow_folders_and_variables() {
    assert_snapshot!(files(&[
        "cd a/b; rm ../c ./d//e /f/../g; cd ../../..; rm h",
        "(cd a; rm b); cd c | x; cd d & sh -c 'cd e'; env -C f rm g; rm h",
        "pushd a; rm b; popd; rm c; cd d; cd -; rm e; cd; rm f",
        "cd a || exit; rm $PWD/b \"$(pwd)/c\" ~/d ${HOME}/e",
        "ROOT=$PWD; cd /x; rm $ROOT/a; HOME=/h; rm ~/b",
        "cd $X; rm a; cd /b; rm c",
        "if x; then cd a; F=b; rm $F; else rm c; fi; rm d $F",
        "rm $DIR/a.sql $NAME.sql db/$NAME.sql \"$(x)/../b\" c/$(ls d/e)",
        "D=$(mktemp -d); echo a > $D/b; rm -r \"$D\" $TMPDIR/c",
        "export A='a b'; rm $A \"$A\"; B=c x; rm $B; read A; rm $A",
        "for f in a b; do rm $f.{c,h}; done",
    ]));
}
