//! A profile in Chrome's trace event format.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use rustc_hash::FxHashMap;
use serde_json::json;

use super::timings::{Timings, activity_name};

fn microseconds(duration: Duration) -> f64 {
    duration.as_nanos() as f64 / 1e3
}

/// The entry that gives a process or a thread its name.
fn title(kind: &str, track: usize, name: &str) -> serde_json::Value {
    json!({ "ph": "M", "pid": 0, "tid": track, "name": kind, "args": { "name": name } })
}

impl Timings {
    /// Writes every dispatch and transfer as a Chrome trace, which Perfetto and `chrome://tracing`
    /// show as a timeline. The device has one track, and each thread of the host another.
    ///
    /// # Errors
    /// Those of `writer`.
    pub fn write_chrome_trace(&self, writer: impl Write) -> io::Result<()> {
        let mut writer = BufWriter::new(writer);
        write!(writer, "{{\"traceEvents\":[\n{}", title("process_name", 0, "gridwind"))?;
        let mut tracks = FxHashMap::default();
        for event in &self.events {
            let next = tracks.len();
            let track = *tracks.entry(event.thread).or_insert(next);
            if track == next {
                let name = if event.thread.is_some() { "host" } else { &self.device };
                write!(writer, ",\n{}", title("thread_name", track, name))?;
            }
            let entry = json!({
                "ph": "X",
                "pid": 0,
                "tid": track,
                "name": event.name,
                "cat": activity_name(event.activity),
                "ts": microseconds(event.start - self.events[0].start),
                "dur": microseconds(event.duration),
                "args": { "bytes": event.bytes },
            });
            write!(writer, ",\n{entry}")?;
        }
        writeln!(writer, "\n]}}")?;
        writer.flush()
    }
}
