"""Where a binary's files are found, and which are refused."""

import http.server
import lzma
import os
import threading
import time

from binary.naming import CHAIN, Naming


class Files(Naming):
    def setUp(self):
        super().setUp()
        self.program = self.compile("nested_inlines.c")
        self.records = self.hit_mark(self.program)
        self.id = self.build_id(self.program)
        self.id_path = f".build-id/{self.id[:2]}/{self.id[2:]}"

    def move(self, file, place):
        target = self.folder / place
        target.parent.mkdir(parents=True, exist_ok=True)
        return file.rename(target)

    def test_debug_link(self):
        for compression, place in [("zlib", "linked"), ("zstd", ".debug/linked")]:
            with self.subTest(compression):
                self.compile("nested_inlines.c")
                flag = f"--compress-debug-sections={compression}"
                debug = self.move(self.split_off_debug(self.program, flag), place)
                self.run_command("objcopy", f"--add-gnu-debuglink={debug}", self.program)
                self.assert_whole_chain(self.records)
                debug.unlink()

    def test_without_a_build_id_a_debug_link_has_its_checksum_compared(self):
        self.compile("nested_inlines.c", "-Wl,--build-id=none")
        records = self.hit_mark(self.program)
        debug = self.split_off_debug(self.program)
        self.run_command("objcopy", f"--add-gnu-debuglink={debug}", self.program)
        self.assert_whole_chain(records)
        debug.write_bytes(debug.read_bytes() + b"\0")
        self.assertEqual(self.names(records), [[]])
        self.assert_one_warning(debug, "not the build")

    def test_build_id_folder(self):
        self.move(self.split_off_debug(self.program), f"symbols/{self.id_path}.debug")
        self.assert_whole_chain(self.records, "--debug-dir", "symbols")

    def test_debug_file_without_its_binary(self):
        self.move(self.split_off_debug(self.program), f"symbols/{self.id_path}.debug")
        self.program.unlink()
        self.assert_whole_chain(self.records, "--debug-dir", "symbols")

    def test_perfs_cache_has_the_build_that_was_replaced(self):
        self.perf("buildid-cache", "--add", self.program)
        self.program.unlink()
        self.compile("nested_inlines.c", "-Dwork=decoy")
        self.assert_whole_chain(self.records)

    def test_symfs(self):
        records = self.hit_mark(self.program, "/opt/shop/program")
        self.move(self.split_off_debug(self.program), f"root/usr/lib/debug/{self.id_path}.debug")
        self.move(self.program, "root/opt/shop/program")
        self.assert_whole_chain(records, "--symfs", "root")

    def test_mini_debug_info(self):
        debug = self.split_off_debug(self.program)
        self.run_command("strip", "--keep-symbol=work", debug)
        debug.write_bytes(lzma.compress(debug.read_bytes()))
        self.run_command("objcopy", "--add-section", f".gnu_debugdata={debug}", self.program)
        debug.unlink()
        self.assertEqual(self.names(self.records), [["work"]])

    def test_another_build_is_not_used(self):
        self.compile("nested_inlines.c", "-Dwork=decoy")
        self.assertEqual(self.names(self.records * 2), [[], []])
        self.assert_one_warning(self.program, "not the build")

    def test_a_fifo_is_not_read(self):
        self.program.unlink()
        os.mkfifo(self.program)
        self.assertEqual(self.names(self.records), [[]])
        self.assert_one_warning(self.program, "not a regular file")

    def test_a_cut_file_gets_one_warning(self):
        whole = self.program.read_bytes()
        for size in [0, 40, 100, len(whole) // 2, len(whole) - 100]:
            with self.subTest(size):
                self.program.write_bytes(whole[:size])
                self.assertEqual(self.names(self.records * 2), [[], []])
                self.assert_one_warning(self.program)

    def serve(self, files, send=None):
        """Starts a debuginfod on the loopback interface. Gives the list of what it was asked.
        With `send`, that writes each file, and no length is announced."""
        asked = []

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                asked.append(self.path)
                content = files.get(self.path, b"")
                self.send_response(200 if content else 404)
                if not send:
                    self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                if send:
                    send(self, content)
                else:
                    self.wfile.write(content)

            def log_message(self, *arguments):
                pass

        server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.env["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{server.server_port}"
        return asked

    def test_debuginfod_is_asked_only_on_request(self):
        debug = self.split_off_debug(self.program)
        asked = self.serve({f"/buildid/{self.id}/debuginfo": debug.read_bytes(),
                            f"/buildid/{self.id}/executable": self.program.read_bytes()})
        debug.unlink()
        self.program.unlink()
        self.assertEqual((self.names(self.records), asked), ([[]], []))
        self.assertEqual(self.names(self.records, "--debuginfod"), [CHAIN])
        self.assertEqual(len(asked), 2)

    def test_debuginfod_is_not_believed(self):
        self.run_command("strip", self.program)
        decoy = self.compile("nested_inlines.c", "-Dwork=decoy", name="decoy")
        self.serve({f"/buildid/{self.id}/debuginfo": decoy.read_bytes()})
        self.assertEqual(self.names(self.records, "--debuginfod"), [[]])
        self.assert_one_warning("not the build")

    def serve_debug_file(self, send):
        debug = self.split_off_debug(self.program)
        self.serve({f"/buildid/{self.id}/debuginfo": debug.read_bytes()}, send)
        debug.unlink()

    def test_a_slow_download_without_a_length_is_waited_for(self):
        def trickle(handler, content, pieces=13):
            for i in range(pieces):
                time.sleep(i > 0)
                handler.wfile.write(content[len(content) * i // pieces:
                                            len(content) * (i + 1) // pieces])

        self.serve_debug_file(trickle)
        self.assertEqual(self.names(self.records, "--debuginfod"), [CHAIN])

    def test_a_stalled_download_is_given_up(self):
        def stall(handler, content):
            handler.wfile.write(content[:100])
            handler.rfile.read()

        self.serve_debug_file(stall)
        self.names(self.records, "--debuginfod")
        self.assert_one_warning("timed out")

    def test_debuginfod_without_a_server(self):
        self.run_command("strip", self.program)
        self.assertEqual(self.names(self.records, "--debuginfod"), [[]])
        self.assert_one_warning("DEBUGINFOD_URLS")
