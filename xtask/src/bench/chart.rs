//! The image loaders' figures as an SVG of bars.

/// A workload, and each contender's name, whether it is a peer, and its images per CPU second.
pub type Group = (&'static str, Vec<(&'static str, bool, f64)>);

const ROW: usize = 18;
const LABEL_WIDTH: usize = 200;
const BAR_WIDTH: f64 = 480.0;

/// Each workload has its own scale.
pub fn svg(groups: &[Group]) -> String {
    let mut body = String::new();
    let mut y = 0;
    for (workload, bars) in groups {
        y += 2 * ROW;
        body += &format!("<text x='8' y='{}' font-weight='bold'>{workload}: images per CPU second</text>\n", y - 6);
        let longest = bars.iter().map(|bar| bar.2).fold(0.0, f64::max);
        for &(name, is_peer, rate) in bars {
            let width = BAR_WIDTH * rate / longest;
            let colour = if is_peer { "#9aa5b1" } else { "#2563b0" };
            let baseline = y + 12;
            body += &format!("<text x='{}' y='{baseline}' text-anchor='end'>{name}</text>", LABEL_WIDTH - 6);
            body +=
                &format!("<rect x='{LABEL_WIDTH}' y='{y}' width='{width:.0}' height='{}' fill='{colour}'/>", ROW - 3);
            body += &format!("<text x='{:.0}' y='{baseline}'>{rate:.0}</text>\n", LABEL_WIDTH as f64 + width + 6.0);
            y += ROW;
        }
    }
    let head = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='740' height='{}' font-family='sans-serif' font-size='12'>",
        y + ROW
    );
    format!("{head}\n<rect width='100%' height='100%' fill='white'/>\n{body}</svg>\n")
}
