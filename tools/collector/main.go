// Command collector is the OpenTelemetry Collector's OTLP receiver and nothing
// else, for the system tests. It listens on the address that it is given, and
// prints what it accepts: each request as a line of protobuf in base64.
//
// It is a module of its own, to keep gRPC out of the launcher's.
package main

import (
	"context"
	"encoding/base64"
	"fmt"
	"log"
	"os"

	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/receivertest"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: collector HOST:PORT")
	}
	if err := start(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
	log.Print("listening")
	select {}
}

func start(ctx context.Context, address string) error {
	factory := otlpreceiver.NewFactory()
	config := factory.CreateDefaultConfig()
	if err := confmap.NewFromStringMap(map[string]any{"protocols::http::endpoint": address}).Unmarshal(config); err != nil {
		return err
	}
	printer, err := consumer.NewTraces(printTraces)
	if err != nil {
		return err
	}
	receiver, err := factory.CreateTraces(ctx, receivertest.NewNopSettings(factory.Type()), config, printer)
	if err != nil {
		return err
	}
	return receiver.Start(ctx, componenttest.NewNopHost())
}

func printTraces(_ context.Context, traces ptrace.Traces) error {
	data, err := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
	if err == nil {
		_, err = fmt.Println(base64.StdEncoding.EncodeToString(data))
	}
	return err
}
