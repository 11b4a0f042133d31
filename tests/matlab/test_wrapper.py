"""cudaica.m under Octave, with the real program and without EEGLAB."""

import os
import select
import shutil
import signal
import stat

import numpy as np
import pytest
from support import SECONDS_BEFORE_CALLING_IT_HUNG, binary, known_mixture
from support.octave import ROOT, Octave, literal, stand_in

AWKWARD = "a b'c\"d $HOME `touch x` $(touch x); %s \\n é日本 #!=* wow!x !! \n"
ENDLESS = "cudaica(data, 'stop', 0, 'maxsteps', 1e6, 'blocksize', 2);"


@pytest.fixture
def octave(tmp_path):
    """Has `data`, 4 x 5000, and its `mixing`. One source is sub-Gaussian."""
    session = Octave(tmp_path)
    data, mixing = known_mixture(samples=5000)
    data.T.astype(np.float32).tofile(tmp_path / "data.fdt")
    mixing.T.tofile(tmp_path / "mixing")
    session.setup = """
        data = read_floats('../data.fdt', 4, 'float32');
        mixing = read_floats('../mixing', 4, 'float64');"""
    return session


def test_sources_come_back_and_the_device_is_told(octave):
    output = octave.run("""
        [w, s, filenum, report] = cudaica(data, 'extended', 1, 'lrate', 1e-3, 'device', 'cpu');
        gain = abs(w * s * mixing);
        near(sort(gain ./ max(gain, [], 2), 2), repmat([0 0 0 1], 4, 1), 0.06);
        near(s, 2 * inv(sqrtm(cov(data'))), 1e-12);
        assert(filenum, '');
        assert([report.rank, report.components, sum(report.signs < 0)], [4 4 1]);
        assert(report.converged && ! report.on_gpu);""")
    assert "pass 1:" in output and "Done on CPU" in output
    assert list(octave.work.iterdir()) == []


def test_amica_takes_its_keys_and_gives_its_densities(octave):
    octave.run("""
        [w, s, ~, report] = cudaica(data, 'algorithm', 'amica', 'mixtures', 2, 'numrej', 1, ...
                                    'AmicaFolder', 'model');
        gain = abs(w * s * mixing);
        near(sort(gain ./ max(gain, [], 2), 2), repmat([0 0 0 1], 4, 1), 0.1);
        assert(report.converged && report.unlikely_samples > 0 && isfinite(report.log_likelihood));
        assert(size([report.densities.alpha]), [2 4]);
        assert(exist(fullfile('model', 'sbeta'), 'file'), 2);""")


def test_picard_reaches_its_tolerance(octave):
    output = octave.run("""
        [w, s, ~, report] = cudaica(data, 'algorithm', 'picard', 'extended', 1, 'tolerance', 1e-9);
        gain = abs(w * s * mixing);
        near(sort(gain ./ max(gain, [], 2), 2), repmat([0 0 0 1], 4, 1), 0.06);
        u = w * s * (double(data) - mean(double(data), 2));
        near((u + report.signs(:) .* tanh(u)) * u' / size(u, 2), eye(4), 1e-9);
        assert(report.converged && report.history.gradient(end) < 1e-9);
        assert(report.settings.algorithm, 'picard');
        assert(isempty(report.settings.lrate));""")
    assert "Ignored" not in output, "the wrapper passed a key of Infomax"


def test_quiet_run_still_tells_the_device(octave):
    output = octave.run("cudaica(data, 'verbose', 'off', 'device', 'cpu');")
    assert "pass 1:" not in output and "Done on CPU" in output


def test_defaults_are_the_older_wrappers_with_pca_auto(octave):
    octave.run("""
        [~, ~, ~, report] = cudaica(data);
        assert(report.settings.extended, 1);  % one source is sub-Gaussian
        randn('state', 1);
        [~, ~, ~, report] = cudaica(randn(4) * randn(4, 5000) .^ 3);
        s = report.settings;
        assert([s.extended s.lrate s.stop s.maxsteps s.annealstep], [0 1e-4 1e-7 512 0.98], -1e-15);
        assert({s.pca, s.posact, s.sphering, s.bias}, {'auto', 'off', 'on', 'on'});""")


def test_every_form_of_the_same_samples_gives_the_same_weights(octave):
    octave.run("""
        w = cudaica(data);
        assert(cudaica(single(data)), w);
        assert(cudaica(reshape(data, 4, 500, 10)), w);
        assert(cudaica('../data.fdt', 4, 5000), w);
        assert(cudaica('~/data.fdt', 4, 500, 'epochs', 10), w);
        assert(cudaica(int16(data)), cudaica(round(data)));""")


def test_double_data_stay_double(octave):
    # Single would keep nothing of the signal under this offset.
    octave.run("[~, s] = cudaica(data + 1e10); near(s, 2 * inv(sqrtm(cov(data'))), 1e-5);")


def test_call_of_a_patched_pop_runica(octave):
    octave.run("""
        [~, ~, ~, report] = cudaica(data, 'lrate', 0.001, 'extended', 1, 'rndreset', 'yes', ...
            'interrupt', 'on', 'interupt', 'off', 'LRATE', 2^-11, 'maxsteps', 9, 'steps', 7);
        assert([report.settings.lrate, report.passes], [2^-11, 7], -1e-15);""")


def test_every_option_of_the_older_wrappers(octave):
    octave.run("""
        asked = struct('extended', -1, 'pca', 3, 'sphering', 'off', 'lrate', 2e-4, ...
            'blocksize', 50, 'maxsteps', 4, 'stop', 1e-9, 'posact', 'on', 'annealstep', 0.9, ...
            'annealdeg', 70, 'bias', 'off', 'momentum', 0.25, 'verbose', 'off', 'seed', 2^40 + 1);
        pairs = [fieldnames(asked), struct2cell(asked)]';
        [w, s, filenum, report] = cudaica(data, pairs{:}, 'filenum', 12);
        % Octave's jsondecode may be off in the last bit.
        for pair = pairs, near(report.settings.(pair{1}), pair{2}, 1e-15); end
        assert(filenum, '12');
        near(read_floats('cudaica12.wts', 3, 'float32'), w, 1e-7);
        assert(read_floats('cudaica12.sph', 4, 'float32'), eye(4));""")


def test_starting_weights_as_matrix_or_file(octave):
    octave.run("""
        w = cudaica(data, 'WeightsOutFile', 'kept.wts');
        assert(read_floats('kept.wts', 4, 'float64'), w);
        near(cudaica(data, 'weightsin', w, 'maxsteps', 0), w, 1e-14);
        near(cudaica(data, 'weightsin', 'kept.wts', 'maxsteps', 0), w, 1e-14);""")


def test_rank_decides_the_components_and_says_so(octave):
    output = octave.run("""
        referenced = single(data - mean(data));
        assert(size(cudaica(referenced, 'extended', 1, 'stop', 1e-4)), [3 4]);
        assert(size(cudaica(data, 'pca', -2)), [2 4]);
        assert(size(cudaica(data, 'channels', [1 3 4])), [3 3]);""")
    assert "channels have rank 3" in output


def test_notes_are_plain_text_and_warnings_are_warnings(octave):
    noting = stand_in(octave.folder / "noting", before="echo 'cudaica: note: 100% calm' >&2")
    output = octave.run(f"""
        lastwarn('');
        cudaica(data, 'extended', 1, 'algorithm', 'picard', 'binary', {literal(noting)});
        assert(isempty(strfind(lastwarn(), 'calm')));
        cudaica(data, 'maxsteps', 2);
        assert(nthargout(2, @lastwarn), 'cudaica:warning');""")
    assert "\ncudaica: note: 100% calm\n" in output


def test_logfile_gets_the_log_and_errors_still_arrive(octave):
    output = octave.run("""
        cudaica(data, 'maxsteps', 2, 'logfile', 'good log');
        refuses(@() cudaica(data, 'pca', 3, 'weights', eye(2), 'logfile', 'bad log'), ...
                'cudaica:data', 'WeightsInFile');
        refuses(@() cudaica(data, 'logfile', 'absent/log'), 'cudaica:output', 'absent/log');""")
    log = (octave.work / "good log").read_text()
    assert "pass 2:" in output and "pass 2:" in log and "reached maxsteps 2" in log
    assert "WeightsInFile" in (octave.work / "bad log").read_text()


@pytest.mark.parametrize(
    ("arguments", "kind", "text"),
    [
        ("data, 'extneded', 1", "option", "extneded"),
        ("data, 'lrate', 5", "option", "lrate must be"),
        ("data, 'lrate', struct()", "option", "lrate"),
        ("data, 'pca'", "option", "'pca' has no value"),
        ("data, 3, 4", "option", "name 1 is not text"),
        ("data, 'version', 1", "option", "version"),
        ("data, 'pca=2', 1", "option", "pca=2"),
        ("data, 'weightsin', eye(3)", "data", "WeightsInFile"),
        ("data, 'BiasFile', 'absent/bias'", "output", "absent/bias"),
        ("data - mean(data), 'pca', 0", "data", "rank 3"),
        ("[data, [1; NaN; 1; 1]]", "data", "5001"),
        ("data'", "data", "transposed"),
        ("data * i", "data", "real array"),
        ("[]", "data", "real array"),
        ("'absent.fdt', 4, 5000", "data", "absent.fdt"),
        ("'../data.fdt', 4, 4999", "data", "80000"),
        ("'../data.fdt'", "option", "chans"),
        ("data, 'binary', 'absent'", "binary", "no program at absent"),
        ("data, 'binary', '/bin/false'", "binary", "status 1"),
    ],
)
def test_error_names_its_cause(octave, arguments, kind, text):
    octave.run(f"refuses(@() cudaica({arguments}), 'cudaica:{kind}', {literal(text)});")


@pytest.mark.parametrize(
    ("damage", "text"),
    [("truncate -s 64", "has 64 bytes, but 4 x 4 float64"), ("rm", "is missing")],
)
def test_damaged_result_is_refused(octave, damage, text):
    after = f'for w in "$TMPDIR"/*/weights; do [ ! -f "$w" ] || {damage} "$w"; done'
    octave.environment["CUDAICA_BINARY"] = str(stand_in(octave.folder / "damaging", after=after))
    octave.run(f"refuses(@() cudaica(data), 'cudaica:results', '{text}');")


def test_full_disk_is_an_error(octave):
    (octave.work / "cudaica7.wts").symlink_to("/dev/full")
    octave.run("refuses(@() cudaica(data, 'filenum', 7), 'cudaica:output', 'cudaica7.wts');")


def use_login_shell(octave, name):
    """MATLAB's system() starts the user's shell, where Octave's always starts /bin/sh."""
    shell = shutil.which(name) or pytest.skip(f"{name} is not installed")
    (octave.folder / "shell").mkdir()
    (octave.folder / "shell/system.m").write_text(f"""function status = system(command)
          setenv('FOR_LOGIN_SHELL', command);
          status = builtin('system', 'exec {shell} -c "$FOR_LOGIN_SHELL"');
        end""")
    octave.setup += "addpath('../shell');"


@pytest.mark.parametrize("shell", ["sh", "tcsh"])
def test_awkward_paths_stay_text(octave, shell):
    use_login_shell(octave, shell)
    folder = octave.folder / AWKWARD
    octave.temporary = folder / "tmp"
    octave.temporary.mkdir(parents=True)
    (folder / "cudaica").symlink_to(binary())
    shutil.copy(octave.folder / "data.fdt", folder)
    octave.environment.update(TMPDIR=str(octave.temporary), CUDAICA_BINARY=str(folder / "cudaica"))
    octave.run("""
        folder = fileparts(getenv('TMPDIR'));
        [w, ~, ~, report] = cudaica([folder '/data.fdt'], 4, 5000, 'BiasFile', [folder '/bias']);
        assert(report.input.file, '../../data.fdt');
        assert(cudaica(data), w);""")
    assert (folder / "bias").stat().st_size == 32
    assert list(octave.work.iterdir()) == []


def test_order_in_which_the_program_is_sought(octave):
    places = ["option", "variable", "plugin", "icadefs", "path"]
    octave.plugin = shutil.copytree(ROOT / "matlab", octave.folder / "plugin")
    octave.plugin.chmod(0o755)
    for place in places:
        stand_in(octave.folder / place / "cudaica", before=f"echo ran from {place}")
    (octave.work / "icadefs.m").write_text("CUDAICABINARY = '../icadefs/cudaica';\n")
    octave.environment["CUDAICA_BINARY"] = "../variable/cudaica"
    tools = octave.folder / "tools"
    tools.mkdir()
    for tool in "mkdir", "rm":
        (tools / tool).symlink_to(shutil.which(tool))
    output = octave.run("""
        setenv('PATH', '../tools:../path');
        cudaica(data, 'binary', '../option/cudaica');
        cudaica(data); setenv('CUDAICA_BINARY', '');
        cudaica(data); unlink('../plugin/cudaica');
        cudaica(data); unlink('../icadefs/cudaica');
        cudaica(data); unlink('../path/cudaica');
        refuses(@() cudaica(data), 'cudaica:binary', 'CUDAICA_BINARY');""")
    assert [line[9:] for line in output.splitlines() if line.startswith("ran from ")] == places


def test_matlabs_libraries_are_left_out_and_others_kept(octave):
    matlabs = octave.folder / "MATLAB/sys/os/glnxa64"
    matlabs.mkdir(parents=True)
    (matlabs / "libopenblas.so.0").write_text("not the library that the program was built with")
    program = stand_in(octave.folder / "telling", before='echo "libraries: $LD_LIBRARY_PATH."')
    output = octave.run(f"""
        entries = [{literal(matlabs)} ':/modules/cuda/lib64'];
        setenv('LD_LIBRARY_PATH', entries);
        assert(system('"$CUDAICA_BINARY" --version'), 127);
        cudaica(data, 'binary', {literal(program)});
        assert(getenv('LD_LIBRARY_PATH'), entries);""")
    assert "libraries: /modules/cuda/lib64." in output


def test_progress_is_live_and_ctrl_c_leaves_nothing(octave):
    with octave.start(ENDLESS) as process:
        try:
            seen = b""
            while b"pass 2:" not in seen:
                assert select.select([process.stdout], [], [], SECONDS_BEFORE_CALLING_IT_HUNG)[0]
                seen += os.read(process.stdout.fileno(), 4096) or pytest.fail(seen.decode())
            (folder,) = octave.temporary.iterdir()
            assert stat.S_IMODE(folder.stat().st_mode) == 0o700
            assert (folder / "data.fdt").exists()
        finally:
            os.killpg(process.pid, signal.SIGINT)
        assert "THE END" not in process.communicate(timeout=SECONDS_BEFORE_CALLING_IT_HUNG)[0]
    assert list(octave.temporary.iterdir()) == []


def test_workers_with_one_random_state_do_not_collide(octave):
    workers = [
        octave.start(f"""
            rand('state', 1);
            for k = 1:4
              [~, s] = cudaica({scale} * data);
              near(s, 2 * inv(sqrtm(cov({scale} * data'))), 1e-12);
            end""")
        for scale in (1, 2, 3)
    ]
    for worker in workers:
        octave.finish(worker)
    assert list(octave.temporary.iterdir()) == []
