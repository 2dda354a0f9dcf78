use std::fs::File;
use std::process::Command;

use gridwind::ndarray::{Array2, Array3, s};
use ndarray_npy::{NpzReader, NpzWriter};
use tempfile::TempDir;

const SOURCE: &str = "
def drift(
    q: Field[np.float32], q_new: Field[np.float32], gain: Field[IJ, np.float32], spare: Field[float]
):
    with computation(PARALLEL), interval(...):
        q_new = q[-1, 1, 0] + gain
";

fn start() -> Array3<f32> {
    Array3::from_shape_fn((9, 7, 2), |(i, j, k)| (100 * i + 10 * j + k) as f32)
}

/// The domain after `steps` steps.
fn drifted(steps: usize) -> Array3<f32> {
    let start = start();
    Array3::from_shape_fn((7, 5, 2), |(i, j, k)| {
        start[[1 + (i + 6 * steps) % 7, 1 + (j + steps) % 5, k]] + steps as f32
    })
}

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        std::fs::write(folder.path().join("drift.py"), SOURCE).unwrap();
        let mut input = NpzWriter::new(File::create(folder.path().join("in.npz")).unwrap());
        input.add_array("q", &start()).unwrap();
        input.add_array("q_new", &Array3::<f32>::zeros((9, 7, 2))).unwrap();
        input.add_array("gain", &Array2::<f32>::ones((7, 5))).unwrap();
        input.add_array("spare", &Array2::<f32>::ones((1, 1))).unwrap();
        input.finish().unwrap();
        Self(folder)
    }

    /// The exit status and standard error.
    fn run(&self, options: &str) -> (i32, String) {
        self.run_from("in.npz", options)
    }

    fn run_from(&self, input: &str, options: &str) -> (i32, String) {
        let common = format!(
            "run drift.py --input {input} --output out.npz \
             --origin 1,1,0 --origin gain=0,0 --domain 7,5,2"
        );
        let mut command = Command::new(env!("CARGO_BIN_EXE_gridwind"));
        command.current_dir(&self.0).args(common.split(' ')).args(options.split(' '));
        let output = command.output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
    }

    fn open(&self, name: &str) -> File {
        File::open(self.0.path().join(name)).unwrap()
    }

    fn domain_of_q(&self, name: &str) -> Array3<f32> {
        let q: Array3<f32> = NpzReader::new(self.open(name)).unwrap().by_name("q").unwrap();
        q.slice_move(s![1..8, 1..6, ..])
    }

    fn files(&self) -> Vec<String> {
        let entries = std::fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

#[test]
fn steps_swap_wrap_around_and_leave_snapshots() {
    for backend in ["gpu", "cpu", "reference"] {
        let folder = Folder::new();
        let (status, errors) = folder.run(&format!(
            "--backend {backend} --steps 101 --swap q,q_new --periodic i,j --every 33 --png q=q.png"
        ));
        assert_eq!(status, 0, "{errors}");
        assert!(!errors.contains("steps"), "a progress bar without a terminal: {errors}");
        assert_eq!(
            folder.files().join(" "),
            "drift.py in.npz out.033.npz out.066.npz out.099.npz out.npz \
             q.033.png q.066.png q.099.png q.png"
        );
        for steps in [33, 66, 99] {
            assert_eq!(folder.domain_of_q(&format!("out.0{steps}.npz")), drifted(steps));
        }
        assert_eq!(folder.domain_of_q("out.npz"), drifted(101));

        let further = format!("--backend {backend} --steps 100 --swap q,q_new --periodic i,j");
        let (status, errors) = folder.run_from("out.033.npz", &format!("{further} --every 11"));
        assert!(status == 1 && errors.contains("would replace out.033.npz"), "{errors}");
        assert_eq!(folder.run_from("out.033.npz", &further).0, 0);
        assert_eq!(folder.domain_of_q("out.npz"), drifted(133));
    }
}

#[test]
fn a_picture_has_i_to_the_right_and_j_upwards() {
    let folder = Folder::new();
    assert_eq!(folder.run("--png q:1=q.png --png gain=gain.png").0, 0);
    let decoder = png::Decoder::new(std::io::BufReader::new(folder.open("q.png")));
    let mut reader = decoder.read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let width = reader.next_frame(&mut pixels).unwrap().width as usize;
    let zoom = width / 7;
    let colour = |i: usize, j: usize| &pixels[4 * ((4 - j) * zoom * width + i * zoom)..][..3];
    let viridis = |fraction| colorous::VIRIDIS.eval_continuous(fraction).as_array();
    assert_eq!(colour(0, 0), viridis(0.0));
    assert_eq!(colour(6, 0), viridis(600.0 / 640.0));
    assert_eq!(colour(6, 4), viridis(1.0));
}

#[test]
fn wrong_options_are_refused_before_anything_is_written() {
    let folder = Folder::new();
    for (options, expected, cause) in [
        ("--swap q,gain", 1, "cannot swap `q`, which is float32 [9, 7, 2]"),
        ("--swap q,spare", 1, "the fields that the stencil uses are q, q_new, gain"),
        ("--png q:2=q.png", 1, "levels in the domain are 0 to 1"),
        ("--png gain:0=q.png", 1, "no level to choose"),
        ("--every 1 --png q=missing/q.png", 1, "cannot write missing/q.png"),
        ("--png q=./out.npz", 1, "a picture would replace out.npz"),
        ("--png q=in.npz", 1, "a picture would replace in.npz"),
        ("--swap q", 2, "two fields"),
        ("--periodic i,x", 2, "i, j or k"),
        ("--every 0", 2, "--every"),
    ] {
        let (status, errors) = folder.run(&format!("--backend reference {options}"));
        assert!(status == expected && errors.contains(cause), "{options}: {errors}");
        assert_eq!(folder.files(), ["drift.py", "in.npz"]);
    }
}
