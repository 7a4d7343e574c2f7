//! Runs commands in turn, so that a busy moment hits them all alike, and prints their medians.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::support::TestEnv;

pub struct Subject<'a> {
    name: String,
    command: Command,
    input: PathBuf,
    status: i32,
    prepare: Box<dyn Fn() + 'a>,
}

struct Sample {
    milliseconds: f64,
    /// Megabytes, by the process and its children; Linux only.
    read: Option<f64>,
    from_disk: Option<f64>,
}

impl<'a> Subject<'a> {
    pub fn new(name: impl Into<String>, command: Command) -> Self {
        Self {
            name: name.into(),
            command,
            input: "/dev/null".into(),
            status: 0,
            prepare: Box::new(|| ()),
        }
    }

    pub fn pfr(env: &TestEnv, line: &str) -> Self {
        Self::new(format!("pfr {line}"), env.command(line))
    }

    pub fn named(mut self, name: &str) -> Self {
        self.name = name.into();
        self
    }

    pub fn input(self, input: PathBuf) -> Self {
        Self { input, ..self }
    }

    pub fn failing(self) -> Self {
        Self { status: 1, ..self }
    }

    /// Done before each run, and not timed.
    pub fn after(mut self, prepare: impl Fn() + 'a) -> Self {
        self.prepare = Box::new(prepare);
        self
    }

    fn sample(&mut self) -> Sample {
        (self.prepare)();
        self.command.stdin(File::open(&self.input).unwrap());
        self.command.stdout(Stdio::null()).stderr(Stdio::null());
        let counters = || ["rchar", "read_bytes"].map(io_counter);
        let (before, start) = (counters(), Instant::now());
        let status = self.command.status().unwrap();
        let (elapsed, after) = (start.elapsed(), counters());
        assert_eq!(status.code(), Some(self.status), "{}", self.name);
        let megabytes = |index: usize| Some((after[index]? - before[index]?) / 1e6);
        Sample {
            milliseconds: elapsed.as_secs_f64() * 1e3,
            read: megabytes(0),
            from_disk: megabytes(1),
        }
    }

    /// Megabytes, by time(1): a direct child would inherit this process's own, far higher, peak.
    fn peak_memory(&self) -> Option<f64> {
        let macos = cfg!(target_os = "macos");
        let (flag, unit) = if macos { ("-l", 1.0) } else { ("-v", 1024.0) };
        let mut time = Command::new("/usr/bin/time");
        time.arg(flag).arg(self.command.get_program());
        time.args(self.command.get_args()).env_clear();
        time.envs(self.command.get_envs().filter_map(|(k, v)| Some((k, v?))));
        time.current_dir(self.command.get_current_dir()?);
        (self.prepare)();
        time.stdin(File::open(&self.input).ok()?);
        let output = time.stdout(Stdio::null()).output().ok()?;
        let report = String::from_utf8_lossy(&output.stderr).to_lowercase();
        let line = report.lines().find(|it| it.contains("maximum resident"))?;
        let peak: f64 = line.split_whitespace().find_map(|it| it.parse().ok())?;
        Some(peak * unit / 1e6)
    }
}

/// Prints a Markdown table, and returns each subject's median in milliseconds.
pub fn compare(mut subjects: Vec<Subject>, runs: usize) -> Vec<f64> {
    // This first run also warms the caches.
    let peaks: Vec<_> = subjects.iter().map(Subject::peak_memory).collect();
    let mut samples: Vec<_> = subjects.iter().map(|_| Vec::new()).collect();
    for _ in 0..runs {
        for (subject, samples) in subjects.iter_mut().zip(&mut samples) {
            samples.push(subject.sample());
        }
    }
    let heads = ["median ms", "least ms", "peak MB", "read MB", "disk MB"];
    row(&format!("{runs} runs each"), heads.map(String::from));
    row("---", heads.map(|_| "---:".into()));
    let mut medians = Vec::new();
    for ((subject, mut samples), peak) in subjects.iter().zip(samples).zip(peaks) {
        samples.sort_by(|a, b| a.milliseconds.total_cmp(&b.milliseconds));
        let (least, median) = (&samples[0], &samples[runs / 2]);
        let times = [median.milliseconds, least.milliseconds].map(Some);
        let figures = [times[0], times[1], peak, median.read, median.from_disk];
        let cell = |figure: Option<f64>| figure.map_or("-".into(), |it| format!("{it:.1}"));
        row(&subject.name, figures.map(cell));
        medians.push(median.milliseconds);
    }
    medians
}

pub fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

fn row(name: &str, cells: [String; 5]) {
    let cells = cells.map(|cell| format!("{cell:>9}")).join(" | ");
    println!("| {name:<44} | {cells} |");
}

/// Linux adds a child's counts to its parent's when the child is reaped.
fn io_counter(name: &str) -> Option<f64> {
    let counters = fs::read_to_string("/proc/self/io").ok()?;
    let value = counters.lines().find_map(|line| line.strip_prefix(name))?;
    value.strip_prefix(": ")?.parse().ok()
}
