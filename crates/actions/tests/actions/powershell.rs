//! The part of PowerShell that is read.

use heeded_actions::powershell;
use insta::assert_snapshot;

use crate::render::{self, table};

#[test]
fn commands_and_files() {
    let lines = [
        "git add .; Git.exe commit -m 'don''t; git push' && npm i || echo \"a`\"b\" # rm x",
        "& 'C:\\Program Files\\Git\\git.exe' `\n push 2>&1 |\n Select-Object -First 1",
        "Set-Location web\\src; 'a' > a.txt; x 2> $null; Get-Content -Tail 5 $HOME\\b, c",
        "Set-Content -Path a -Value \"x`ny\"; Add-Content b z; echo w | Out-File -Append c",
        "@'\ngit push\n'@ | Set-Content -Encoding utf8 a",
        "Remove-Item -Rec -Force a,b; rm c -WhatIf; Copy-Item d e\\; mv -Path f.txt -Dest $X\\g.txt",
        "New-Item -ItemType Directory a; New-Item b; bash -c 'rm c'",
        "$env:CI = 1; $out=npm test",
        "if (Test-Path a) { git push } else { Write-Host (x) rm }",
        "& $tool push; ls",
        "iex 'git push'",
        "git push; echo 'open",
    ];
    assert_snapshot!(table(&lines, |line| {
        let action = powershell(line);
        [render::commands(&action), render::files(&action)].concat()
    }));
}

#[test]
fn a_cmdlet_is_also_spelt_as_its_aliases() {
    let action = powershell("remove-item -Recurse -fo a");
    assert_eq!(
        render::words(&action.commands[0]),
        "remove-item(Remove-Item rm ri del erase rd) -Recurse(-r -R --recursive) -fo(-Force -f --force) a"
    );
}
