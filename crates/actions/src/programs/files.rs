//! The table of programs that read or write the files that they are given.
//!
//! Each row must list every option that takes a value, or that value is taken for a file.
//! [`options`](super::options) explains how they are written. A program that tells only a file's
//! size or digest, such as `wc`, does not count as reading it.

/// What a program does with its operands.
#[derive(Clone, Copy)]
pub(super) enum Usage {
    /// Reads them all, and prints exactly what they hold.
    Prints,
    /// Reads them all.
    Reads,
    /// Reads the first.
    ReadsFirst,
    /// Reads all but the first, which is a pattern or a script unless one of these options is given.
    Searches(&'static str),
    Sed,
    Perl,
    Tee,
    Touches,
    Truncates,
    Deletes,
    Copies,
    Moves,
    Links,
    /// Puts them back as git has them.
    Restores,
    /// Reads `if=` and writes `of=`.
    Dd,
    /// Writes the value of this option.
    Downloads(&'static str),
}

pub(super) struct FileProgram {
    pub(super) usage: Usage,
    pub(super) options: &'static str,
}

#[rustfmt::skip]
pub(super) fn find(name: &str) -> Option<FileProgram> {
    use Usage::*;
    let (usage, options) = match name {
        "cat" => (Prints, "-n|--number -A -b -e -s -t -v"),
        "head" => (Reads, "-n|--lines= -c|--bytes= -q -v"),
        "tail" => (Reads, "-n|--lines= -c|--bytes= -s|--sleep-interval= --pid= -f|--follow? -F -q -r"),
        "less" | "more" | "tac" | "rev" | "zcat" | "comm" | "cmp" => (Reads, ""),
        "bat" => (Reads, "-l|--language= -r|--line-range= -H|--highlight-line= --style= --theme= --paging="),
        "nl" => (Reads, "-b= -n= -s= -w= -v= -i="),
        "od" => (Reads, "-A= -t= -j= -N= -c"),
        "hexdump" => (Reads, "-n= -s= -e= -C"),
        "strings" => (Reads, "-n|--bytes= -t|--radix= -e="),
        "base64" => (Reads, "-w|--wrap= -b= -o|--output= -d|-D|--decode -i"),
        "cut" => (Reads, "-d|--delimiter= -f|--fields= -c|--characters= -b|--bytes="),
        "paste" => (Reads, "-d|--delimiters= -s"),
        "sort" => (Reads, "-k|--key= -t|--field-separator= -o|--output= -S= -T= -n -r -u"),
        "diff" => (Reads, "-U= -C= -I= -x|--exclude= -X= -W|--width= -L|--label= -u -r -q"),
        "xxd" => (ReadsFirst, "-l= -s= -c= -g= -p -r"),
        "uniq" => (ReadsFirst, "-f= -s= -w= -c -d -u"),
        "source" | "." => (ReadsFirst, ""),
        "grep" => (Searches("-e -f"), "-e|--regexp= -f|--file= -A|--after-context= -B|--before-context= \
            -C|--context= -m|--max-count= -d|--directories= -D|--devices= --include= --exclude= \
            --exclude-dir= --exclude-from= --label= --binary-files= -r|-R|--recursive -i|--ignore-case \
            -n|--line-number -v|--invert-match -l -c -o -q -w -E -F -P"),
        "rg" => (Searches("-e -f"), "-e|--regexp= -f|--file= -A|--after-context= -B|--before-context= \
            -C|--context= -m|--max-count= -g|--glob= --iglob= -t|--type= -T|--type-not= --type-add= \
            -r|--replace= -j|--threads= -M|--max-columns= -d|--max-depth= -E|--encoding= --sort= \
            --sortr= --color= --colors= --max-filesize= --ignore-file= --pre= --engine= --files \
            -i|--ignore-case -n|--line-number -l -c -o -w -F -S -U --hidden"),
        "awk" => (Searches("-f"), "-f|--file= -F|--field-separator= -v|--assign= -i|--include="),
        "jq" => (Searches("-f"), "-f|--from-file= --arg== --argjson== --slurpfile== --rawfile== \
            --indent= -L= --args|--jsonargs -r|--raw-output -c -e -n -s"),
        "sed" => (Sed, "-e|--expression= -f|--file= -i|-I|--in-place? -l|--line-length= \
            -n|--quiet|--silent -E|-r|--regexp-extended -s -u -z"),
        "perl" => (Perl, "-e|-E= -i? -I= -M? -m? -F? -C? -p -n -a -l -w -0"),
        "tee" => (Tee, "-a|--append -i"),
        "touch" => (Touches, "-d|--date= -r|--reference= -t= -a -c -m"),
        "truncate" => (Truncates, "-s|--size= -r|--reference= -c"),
        "rm" => (Deletes, "-r|-R|--recursive -f|--force -d|--dir -v|--verbose -i -I"),
        "rmdir" | "unlink" => (Deletes, "-p|--parents -v"),
        "shred" => (Deletes, "-n|--iterations= -s|--size= -u -z -f"),
        "git rm" => (Deletes, "-r -f|--force -q|--quiet --cached -n|--dry-run --pathspec-from-file="),
        "cp" => (Copies, "-r|-R|--recursive -a|--archive -f|--force -t|--target-directory= \
            -T|--no-target-directory -S|--suffix= -n|--no-clobber -p -v -i"),
        "install" => (Copies, "-m|--mode= -o|--owner= -g|--group= -t|--target-directory= -S|--suffix= \
            -T|--no-target-directory -d|--directory -D -v"),
        "mv" => (Moves, "-f|--force -t|--target-directory= -T|--no-target-directory -S|--suffix= \
            -n|--no-clobber -v -i"),
        "git mv" => (Moves, "-f|--force -k -v -n|--dry-run"),
        "ln" => (Links, "-s|--symbolic -f|--force -t|--target-directory= -T|--no-target-directory \
            -S|--suffix= -n -r -v"),
        "git restore" => (Restores, "-s|--source= -S|--staged -W|--worktree -p|--patch -q|--quiet \
            --ours --theirs --pathspec-from-file="),
        "git checkout" => (Restores, "-b= -B= --orphan= -f|--force -q|--quiet -t|--track? -d|--detach \
            -p|--patch --ours --theirs --pathspec-from-file="),
        "dd" => (Dd, ""),
        "curl" => (Downloads("-o"), "-o|--output= --output-dir=dir -X|--request= -H|--header= -d|--data= \
            --data-raw= --data-binary= --data-urlencode= --json= -F|--form= -u|--user= -A|--user-agent= \
            -w|--write-out= -m|--max-time= -T|--upload-file= -b|--cookie= -c|--cookie-jar= -D= -e= -x= \
            -s|--silent -S|--show-error -L|--location -f|--fail -k|--insecure -I|--head -O|--remote-name"),
        "wget" => (Downloads("-O"), "-O|--output-document= -o|--output-file= -P|--directory-prefix= \
            -t|--tries= -T|--timeout= -U|--user-agent= --header= -q|--quiet"),
        _ => return None,
    };
    Some(FileProgram { usage, options })
}
