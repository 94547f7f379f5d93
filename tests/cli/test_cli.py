from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import sparsekrylov as sk
from sparsekrylov.cli import main


def test_scaling(run):
    rows = run("scaling --qubits 3-5 --json")["rows"]
    assert [(row["qubits"], row["grade"]) for row in rows] == [(3, 25), (4, 113), (5, 481)]
    assert rows[1]["observability"] == pytest.approx(12.055928448824202)
    assert rows[1]["zeno_time"] == pytest.approx(sk.zeno_time(sk.ising(4), "Z0"))
    assert rows[1]["heisenberg_time"] == pytest.approx(sk.heisenberg_time(sk.ising(4)))
    first = Path("scaling.png").read_bytes()
    assert first.startswith(b"\x89PNG")
    assert "12.0559" in run("scaling --qubits 4")
    assert Path("scaling.png").read_bytes() == first
    assert Path("scaling-2.png").exists()


def test_ipc(run):
    answer = run("ipc --qubits 4 --noise 1e-3 -T 5,10 -V 3,10 --json")
    assert answer["ipc"][1][1] == pytest.approx(9.99078, abs=1e-5) and answer["method"] == "exact"
    assert answer["by_degree"]["2"][1][1] == pytest.approx(4.081304)
    assert Path(answer["figure"]).read_bytes().startswith(b"\x89PNG")
    assert "4.007" in run("ipc --qubits 4 --noise 1e-3 -T 0.01,10,10.1 -V 10")
    assert "+-" in run("ipc --qubits 3 --noise 0.1 -T 5 --method covariance --input-site 1")
    assert "--noise" in run("ipc --qubits 4", fails=True)


def test_lanczos_at_a_temperature_and_of_states(run):
    command = "lanczos --model mixed-field-ising --qubits 4 --count 3"
    warm = run(f"{command} --beta 1 --inner standard --json")
    assert warm["b"][1] == pytest.approx(2.18368108343) and warm["beta"] == 1
    neel = run(f"{command} --state 01 --json")
    assert neel["a"][0] == pytest.approx(-3) and neel["complexity"][0] == 0
    assert "a_(n-1)" in run(f"{command} --state thermofield --beta 2")
    assert "0.783929" in run(f"{command} --observable X1+1jY1")
    assert "give either" in run(f"{command} --state 01 --observable Z0", fails=True)


def test_ipc_of_reservoirs_as_experiments_have_them(run):
    command = "ipc --qubits 3 --observable Z0 --observable Y1 -T 3 -V 2"
    drive = "--drive X0 --drive 2X1+X2 --drive -X1 --no-input-site"
    for more, expected in {
        "--shots 1000": 3.18645197,
        "--noise 0.01 --decay 0.2": 3.81616253,
        f"--noise 0.01 --set decay=0.2 {drive}": 3.91556122,
    }.items():
        assert run(f"{command} {more} --json")["ipc"] == [[pytest.approx(expected)]]
    weak = f"{command} --shots 99 --share-shots --backaction 0.5 --jump X1 --input-range 0 1"
    found = run(f"{weak} --task memory_capacity --json")
    G, options = sk.Lindblad(sk.ising(3), "X1"), {"share_shots": True, "backaction": 0.5}
    exact = sk.reservoir_ipc(G, ["Z0", "Y1"], 3, 2, shots=99, **options)
    assert found["ipc"] == [[pytest.approx(exact.value)]]
    memory = exact.linear_memory[1:].sum()
    assert found["memory_capacity"]["value"] == [[pytest.approx(memory, abs=0.1)]]
    assert "delay line of 4 taps" in run(f"{command} --noise 0.01 --task narma_nmse")
    assert "forget" in run(f"{command} --noise 0.01 {drive}", fails=True)
    assert "not negative" in run(f"{command} --noise 0.01 --decay -1", fails=True)


def test_grade(run):
    assert run("grade --qubits 4 --seed 3 --observable X0 --json")["grade"] == 128
    assert run("grade --model xxz --set delta=1 --qubits 5 --json")["grade"] == 77
    assert "10 to 113" in run("grade --qubits 4 --max-dimension 10")


def test_observability(run):
    sites = " ".join(f"--observable Z{i}" for i in range(4))
    answer = run(f"observability --qubits 4 {sites} --T 20,36 --V 30:120:2 --figure a.svg --json")
    assert np.diag(answer["observability"]) == pytest.approx(
        [62.590557299320295, 99.88169687648514]
    )
    assert "Zeno line" in Path("a.svg").read_text()
    assert "12.0559" in run("observability --qubits 4 -T 20 -V 30")


def test_lanczos(run):
    answer = run("lanczos --qubits 3 --times 0,1 --json")
    assert len(answer["b"]) == len(answer["b_error"]) == 24
    assert answer["b"][0] == pytest.approx(1 / sk.zeno_time(sk.ising(3), "Z0"))
    assert answer["complexity"] == pytest.approx(
        sk.krylov_complexity(sk.ising(3), "Z0", [0, 1]).value
    )
    assert Path("lanczos.png").exists()
    assert "0 coefficients; grade 1" in run("lanczos --qubits 2 --observable I")


def test_ranges(run):
    answer = run("observability --qubits 2 -T 0.5:3 -V 1:120:4 --json")
    assert (answer["T"], answer["V"]) == ([0.5, 1.5, 2.5], [1, 41, 80, 120])


def test_a_range_keeps_an_end_that_rounding_would_lose(run):
    assert run("observability --qubits 2 -T 0.3:2.3 -V 2 --json")["T"] == [0.3, 1.3, 2.3]


def test_a_seed_without_disorder_is_reported(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["grade", "--model", "xxz", "--qubits", "3", "--seed", "1"])
    assert capsys.readouterr().err.startswith("--seed changes nothing")


def test_an_infinite_time_is_null(run):
    np.save("H.npy", np.eye(2))
    assert run("observability --hamiltonian H.npy --json")["zeno_time"] is None
    assert run("scaling --hamiltonian H.npy --json")["rows"][0]["heisenberg_time"] is None


def test_matrix_files(run):
    H = sk.ising(3).toarray()
    np.save("a$^$.npy", H)
    np.savez("b.npz", anything=H)
    sparse.save_npz("c.npz", sparse.csr_array(H))
    sparse.save_npz("d.npz", sparse.coo_matrix(H.astype(complex)), compressed=False)
    np.save("e.npy", np.asfortranarray(H.astype(">f8")))
    np.save("O.npy", np.diag([1] * 4 + [-1] * 4))
    for name in ("a$^$.npy", "b.npz", "c.npz", "d.npz", "e.npy"):
        assert run(f"grade --hamiltonian {name} --observable O.npy --json")["grade"] == 25
    assert "a$^$.npy" in run("observability --hamiltonian a$^$.npy")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("grade", "--qubits"),
        ("grade --qubits 3 --observable Z3", "out of range"),
        ("grade --qubits 40", "memory"),
        ("scaling --qubits 4-40", "memory"),
        ("grade --qubits 10 --method spectral --memory-limit 1MB", "1 MB is available"),
        ("grade --qubits 3 --model potts", "--model must be one of"),
        ("grade --qubits 3 --set delta=1", "a parameter of ising"),
        ("grade --hamiltonian missing.npz", "cannot read missing.npz"),
        ("grade --hamiltonian two.npz", "must hold one matrix"),
        ("grade --hamiltonian pickled.npy", "save_npz"),
        ("grade --hamiltonian cut.npz", "damaged"),
        ("grade --hamiltonian one.npy --qubits 3", "dimension 2"),
        ("observability --qubits 3 --V 0", "V must be at least 1"),
        ("observability --qubits 3 --T 5:1", "--T must be"),
        ("observability --qubits 3 --T 1e-6:5e-6", "shorter than its step of 1"),
        ("lanczos --qubits 3 --times 0,0.1-0.9", "as in 0.1:0.9:5"),
        ("observability --qubits 3 --T 1:5:1", "in one point"),
        ("observability --qubits 3 --T 1:1e12", "1 to 1,000,000 values"),
        ("observability --qubits 3 --T 1:inf", "finite"),
        ("lanczos --hamiltonian one.npy --hamiltonian two.npz", "takes --hamiltonian once"),
        ("observability --qubits 3 -T 1 --T=2", "takes --T once"),
        ("entropy data.csv --header --no-header", "takes --header or --no-header once"),
        ("run a.toml --out a.nc --out b.nc", "takes --out once"),
        ("run a.nc", "run its TOML file"),
        ("report .", "is a folder"),
        ("grade --qubits 3 --set h=1 --set h=2", "gives h twice"),
        ("observability --qubits 3 --figure no/where.png", "cannot write"),
    ],
)
def test_errors_are_one_line_that_names_the_cause(run, line, cause):
    np.savez("two.npz", H=np.eye(2), O=np.eye(2))
    np.save("one.npy", np.eye(2))
    np.save("pickled.npy", sparse.csr_matrix(np.eye(2)))
    Path("cut.npz").write_bytes(Path("two.npz").read_bytes()[:100])
    (message,) = run(line, fails=True).splitlines()
    assert cause in message


def test_a_sector_and_a_sum(run):
    answer = run(
        "grade --model xxz --qubits 4 --set sector.magnetisation=0 --observable Z0-2Z1 --json"
    )
    H = sk.xxz(4, sector={"magnetisation": 0})
    assert (answer["dimension"], answer["grade"]) == (6, sk.krylov_grade(H, "Z0 - 2 Z1").value)
