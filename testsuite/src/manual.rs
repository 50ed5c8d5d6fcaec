//! The commands in the manual's `console` blocks must print what follows them.
//!
//! A page's commands run in order, in one folder that has a copy of `examples/`. In the output, a line of `...`
//! stands for the rest.

use std::path::Path;

use crate::Suite;
use crate::tools::{Outcome, Sandbox, files_in, minicc, read_text, repository, same_text};

const OPENING: &str = "```console\n";

pub fn add_all(suite: &mut Suite) {
    let (pages, bless) = (files_in(&repository("docs")).into_iter().chain([repository("README.md")]), suite.bless);
    for page in pages.filter(|page| read_text(page).is_ok_and(|text| text.contains(OPENING))) {
        suite.add(format!("manual/{}", page.file_name().unwrap_or_default().display()), move |sandbox| {
            check(sandbox, &page, bless)
        });
    }
}

fn check(sandbox: &Sandbox, page: &Path, bless: bool) -> Outcome {
    sandbox.run("cp").arg("-r").arg(repository("examples")).arg(".").succeed()?;
    std::os::unix::fs::symlink(minicc(), sandbox.path("minicc"))?;
    let text = read_text(page)?;
    let mut pieces = text.split(OPENING);
    let mut true_text = pieces.next().unwrap_or_default().to_string();
    for piece in pieces {
        let (block, prose) = piece.split_at(piece.find("```").ok_or("a block is not closed")?);
        true_text += OPENING;
        let lines: Vec<_> = block.lines().collect();
        for step in lines.chunk_by(|_, next| !next.starts_with("$ ")) {
            let command = step[0].strip_prefix("$ ").ok_or("a block starts with output")?;
            let output =
                sandbox.run("sh").arg("-c").arg(format!("PATH=$PWD:$PATH; exec 2>&1; {command}")).finish()?.stdout;
            let cut = step[1..].iter().position(|line| *line == "...");
            let shown =
                output.trim_end().lines().take(cut.unwrap_or(usize::MAX)).map(str::trim_end).chain(cut.map(|_| "..."));
            true_text.extend([step[0]].into_iter().chain(shown).flat_map(|line| [line, "\n"]));
        }
        true_text += prose;
    }
    if bless { Ok(std::fs::write(page, true_text)?) } else { same_text(&true_text, &text, "the page") }
}
