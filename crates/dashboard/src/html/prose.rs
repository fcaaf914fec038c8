//! A lesson's bold and code, shown as such. All its other Markdown stays text.

use maud::{Markup, html};
use pulldown_cmark::{Event, Parser, Tag};

use super::text;

pub(crate) fn prose(words: &str) -> Markup {
    let (mut parts, mut done) = (Vec::new(), 0);
    for (event, range) in Parser::new(words).into_offset_iter() {
        let Some(written) = words.get(range.clone()).filter(|_| range.start >= done) else {
            continue;
        };
        let styled = match event {
            Event::Code(code) => html! { code { (text(&code)) } },
            Event::Start(Tag::Strong) => {
                match written.strip_prefix("**").and_then(|rest| rest.strip_suffix("**")) {
                    // Beside a slash, the stars are a glob's. Bold inside bold stays as it is written.
                    Some(inner)
                        if !inner.starts_with('/')
                            && !inner.ends_with('/')
                            && !inner.contains("**") =>
                    {
                        html! { strong { (prose(inner)) } }
                    }
                    _ => continue,
                }
            }
            _ => continue,
        };
        parts.extend([text(&words[done..range.start]), styled]);
        done = range.end;
    }
    html! { @for part in parts { (part) } (text(&words[done..])) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bold_and_code_are_styled_and_globs_and_tags_stay_text() {
        let shown = |words| {
            prose(words).into_string().replace(r#"<span class="text">"#, "").replace("</span>", "")
        };
        assert_eq!(shown("**Never `rm`** <b>"), "<strong>Never <code>rm</code></strong> &lt;b&gt;");
        for plain in ["**/a.rs and src/** too", "__init__", "[a](javascript:b)"] {
            assert_eq!(shown(plain), plain);
        }
    }
}
