//! Sends a script's HTTP requests, and keeps what a browser would keep between them.

use regex::Regex;

use crate::web;

#[derive(Default)]
pub(super) struct Browser {
    /// The lines that a script has set for its next requests.
    pub(super) headers: String,
    cookie: String,
    page: String,
}

pub(super) struct Response {
    pub(super) status: u16,
    pub(super) head: String,
    pub(super) body: String,
}

impl Browser {
    /// `request` is a method and a path.
    pub(super) fn send(&mut self, host: &str, request: &str, body: &str) -> Response {
        let headers = format!("{}{}", self.headers, self.cookie);
        let (status, whole) = web::send(host, request, &headers, body);
        let (head, body) = whole.split_once("\r\n\r\n").unwrap();
        if head.contains("set-cookie:") {
            self.cookie = format!("Cookie: {}\r\n", web::found(head, "set-cookie: ([^;]+)"));
        }
        if request.starts_with("GET") {
            self.page = body.to_owned();
        }
        Response { status, head: head.to_owned(), body: body.to_owned() }
    }

    /// Posts `typed` with the hidden fields of the last page's first form for `action`. A browser
    /// always has the current page, so a form may gain hidden fields.
    pub(super) fn submit(&mut self, host: &str, action: &str, typed: &str) -> Response {
        let target = format!("action=\"{action}\"");
        let mut forms = self.page.split("<form").filter_map(|rest| rest.split("</form>").next());
        let form = forms.find(|form| form.contains(&target));
        let form = form.unwrap_or_else(|| panic!("no form for {action} in {}", self.page));
        let mut fields = typed.to_owned();
        let hidden = Regex::new(r#"type="hidden" name="([^"]+)" value="([^"]*)""#).unwrap();
        for (_, [name, value]) in hidden.captures_iter(form).map(|field| field.extract()) {
            if !typed.split('&').any(|field| field.split('=').next() == Some(name)) {
                fields += &format!("&{name}={value}");
            }
        }
        self.send(host, &format!("POST {action}"), &fields)
    }
}
