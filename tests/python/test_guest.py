"""How the module behaves in its host: signals, threads, torch, forks and exit."""

import re
import signal

from support import EXPECTED, run_python


def test_ctrl_c_ends_a_call_and_leaves_the_translator_usable() -> None:
    # The timer's thread can only send the signal if the call has released the GIL.
    done = run_python("""
        import os, signal, threading
        from support import *
        signal.signal(signal.SIGINT, signal.default_int_handler)
        translator = open_plain(batch_size=1, batch_type="sents", threads=1)

        def interrupted(call):
            threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
            call()

        pairs = [(SOURCES[0], EXPECTED[0])] * 100_000
        endless = lambda: translator.translate(SOURCES, **ENDLESS)
        page = lambda: translator.translate(f"<p>{SOURCES[0]}</p>", src_format="html", **ENDLESS)
        for call in (endless, page, lambda: translator.score(pairs)):
            try:
                interrupted(call)
            except KeyboardInterrupt:
                print(translator.translate(SOURCES[0]).text)
        interrupted(endless)
        """, status=-signal.SIGINT)  # fmt: skip
    assert done.stdout.splitlines() == [EXPECTED[0]] * 3
    assert done.stderr.endswith("KeyboardInterrupt\n")


def test_ctrl_c_abandons_loading() -> None:
    # Loading waits for the pipe, which is closed only after the interruption.
    run_python("""
        import os, signal, tempfile, threading
        from support import *
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with tempfile.TemporaryDirectory() as folder:
            pipe = Path(folder, "terms.tsv")
            os.mkfifo(pipe)
            writers = []

            def interrupt_once_it_reads():
                writers.append(pipe.open("w"))
                os.kill(os.getpid(), signal.SIGINT)

            threading.Thread(target=interrupt_once_it_reads, daemon=True).start()
            try:
                open_plain(glossary=pipe)
                sys.exit("it was not interrupted")
            except KeyboardInterrupt:
                writers[0].close()
        """)


def test_it_leaves_torch_and_the_process_alone() -> None:
    done = run_python("""
        import signal, torch
        torch.set_num_threads(3)

        def state():
            with torch.profiler.profile(profile_memory=True) as profile:
                torch.ones(1000)  # Only torch's own allocator reports this.
            allocated = max(event.cpu_memory_usage for event in profile.events())
            handlers = [line for line in open("/proc/self/status") if line.startswith("SigIgn")]
            handlers += [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
            return torch.__config__.parallel_info(), torch.is_grad_enabled(), allocated, handlers

        before = state()
        from support import *
        translator = open_plain(memory_limit="10MB", threads=2)
        assert texts(translator.translate(SOURCES)) == EXPECTED
        assert state() == before and before[2] == 4000, (before, state())

        weights = torch.ones(10_000_000, requires_grad=True)  # Four times the limit.
        weights.sum().backward()
        print(open("/proc/self/maps").read())
        """)
    libraries = set(re.findall(r"/\S+\.so\S*", done.stdout))
    (openmp,) = (path for path in libraries if re.search(r"[bg-]i?omp\d*[.-]", path))
    assert "/torch/lib/" in openmp
    assert [path for path in libraries if "/conda" in path or "/.env/cpu/" in path] == []


def test_a_fork_works_before_the_first_call_and_is_refused_after() -> None:
    done = run_python("""
        import os
        from support import *
        translator = open_plain()
        for _ in range(2):
            if os.fork() == 0:
                try:
                    print(texts(translator.translate(SOURCES))[0])
                except pyonmt.Error as error:
                    print(error)
                sys.exit()
            assert os.wait()[1] == 0
            translator.translate(SOURCES)
        """)
    before, after = done.stdout.splitlines()
    assert before == EXPECTED[0]
    assert "before the process forked" in after


def test_python_exits_cleanly_while_daemon_threads_translate() -> None:
    done = run_python("""
        import contextlib, threading
        from support import *
        translator = open_plain()
        unfinished = translator.submit(SOURCES, **ENDLESS)

        def work():
            while True:
                with contextlib.suppress(pyonmt.Error):
                    translator.translate(SOURCES, **ENDLESS)

        threading.Thread(target=work, daemon=True).start()
        print(translator.translate(SOURCES[0]).text)
        """)
    assert (done.stdout, done.stderr) == (EXPECTED[0] + "\n", "")
