//! Figures as an SVG of bars.

pub struct Group {
    pub title: String,
    pub decimals: usize,
    /// Each one's name, whether it is a peer, and its value.
    pub bars: Vec<(String, bool, f64)>,
}

const ROW: usize = 18;
const LABEL_WIDTH: usize = 200;
const BAR_WIDTH: f64 = 480.0;

/// The gains in the table that `xtask/peers/drop_in.py` prints.
pub fn of_programs(table: &str) -> Group {
    let bar = |line: &str| {
        let cells: Vec<_> = line.split('|').map(str::trim).collect();
        Some((cells.get(1)?.replace('_', " "), false, cells.get(3)?.parse().ok()?))
    };
    let mut bars: Vec<(String, bool, f64)> = table.lines().filter_map(bar).collect();
    bars.sort_by(|one, other| other.2.total_cmp(&one.2));
    bars.push(("PyTorch's DataLoader".to_owned(), true, 1.0));
    Group {
        title: "Images per CPU second with the changed import, as a multiple of PyTorch's".to_owned(),
        decimals: 1,
        bars,
    }
}

/// Each group has its own scale.
pub fn svg(groups: &[Group]) -> String {
    let mut body = String::new();
    let mut y = 0;
    for Group { title, decimals, bars } in groups {
        y += 2 * ROW;
        body += &format!("<text x='8' y='{}' font-weight='bold'>{title}</text>\n", y - 6);
        let longest = bars.iter().map(|bar| bar.2).fold(0.0, f64::max);
        for &(ref name, is_peer, rate) in bars {
            let width = BAR_WIDTH * rate / longest;
            let colour = if is_peer { "#9aa5b1" } else { "#2563b0" };
            let baseline = y + 12;
            body += &format!("<text x='{}' y='{baseline}' text-anchor='end'>{name}</text>", LABEL_WIDTH - 6);
            body +=
                &format!("<rect x='{LABEL_WIDTH}' y='{y}' width='{width:.0}' height='{}' fill='{colour}'/>", ROW - 3);
            body +=
                &format!("<text x='{:.0}' y='{baseline}'>{rate:.decimals$}</text>\n", LABEL_WIDTH as f64 + width + 6.0);
            y += ROW;
        }
    }
    let head = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='740' height='{}' font-family='sans-serif' font-size='12'>",
        y + ROW
    );
    format!("{head}\n<rect width='100%' height='100%' fill='white'/>\n{body}</svg>\n")
}
